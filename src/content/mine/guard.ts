/** Judges the `allow_tgt` with which a minion has said who may read a value. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Verdict } from "../../fleet/targets/logic.ts";
import { Pacer } from "../../fleet/targets/pacer.ts";
import { type PackedData, type Target, TargetError } from "../../fleet/targets/target.ts";
import type { Context } from "../../flow/context.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { type FindingParts, pathOf } from "./findings.ts";
import type { Allowed } from "./rows.ts";
import { addressOf, mastersTarget } from "./targets.ts";

const NO_DATA = pack({});
const UNJUDGED = "Brine cannot match it exactly as Salt does";

/** One that is malformed has no target, and lets nobody in. */
export interface Rule {
  address: Buffer;
  target: Target | undefined;
}

export class Guard {
  private readonly pacer: Pacer;
  private readonly rules = new WeakMap<Allowed, Rule>();

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "nodegroups">,
    private readonly parts: FindingParts,
  ) {
    this.pacer = new Pacer(context.io.clock);
  }

  ruleOf(allowed: Allowed): Rule {
    const address = () => addressOf(allowed.tgt, allowed.type, this.settings.nodegroups);
    return this.rules.getOrInsertComputed(allowed, () => this.read(address));
  }

  /** For one that another master has sent. */
  ruleAt(address: Buffer): Rule {
    return this.read(() => new Fields(address, "an allow_tgt"));
  }

  /** Whether each rule lets one of this master's own minions in. */
  async admitOwn(id: string, rules: Iterable<Rule>): Promise<boolean[]> {
    const verdicts: boolean[] = [];
    let data: PackedData | undefined;
    for (const rule of rules) {
      if (rule.target?.needs.length) data ??= await this.dataOf(id);
      verdicts.push((await this.judge(rule, id, pathOf(this.parts), data ?? {})) ?? this.refuse(UNJUDGED));
    }
    return verdicts;
  }

  /** For a minion of another master. Undefined if only that master can tell, since it takes grains or pillar. */
  async admitsStranger(rule: Rule, id: string, path: readonly string[]): Promise<Verdict> {
    const verdict = await this.judge(rule, id, path, {});
    return verdict ?? (rule.target?.needs.length ? undefined : this.refuse(UNJUDGED));
  }

  private async judge({ target }: Rule, id: string, path: readonly string[], data: PackedData): Promise<Verdict> {
    if (this.pacer.spent) await this.pacer.pause();
    if (!target) return false;
    try {
      return target.judge(id, path, Object.fromEntries(target.needs.map(([kind]) => [kind, data[kind]])));
    } catch (error) {
      if (error instanceof TargetError) return this.refuse(error.message);
      throw error;
    } finally {
      this.pacer.spend(target.steps);
    }
  }

  private read(address: () => Fields): Rule {
    try {
      const fields = address();
      return { address: fields.packed, target: mastersTarget(fields, false) };
    } catch (error) {
      if (!(error instanceof TargetError)) throw error;
      this.refuse(error.message);
      return { address: NO_DATA, target: undefined };
    }
  }

  private refuse(cause: string): false {
    this.context.warnings.add("withheld mine values whose allow_tgt cannot be judged", { cause });
    return false;
  }

  /** Half may be missing because it was too large to keep. Taken as empty, it would pass a rule with `not`. */
  private async dataOf(id: string): Promise<PackedData> {
    const read = async (kind: keyof PackedData) => (await this.parts.data.page(kind, [id], 0)).records[0]?.[1];
    const [grains, pillar] = await Promise.all([read("grains"), read("pillar")]);
    return grains || pillar ? { grains, pillar } : { grains: NO_DATA, pillar: NO_DATA };
  }
}
