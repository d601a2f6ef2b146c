/** What this master's own minions have published, and who may read it. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { permittedTo } from "../../jobs/access/minion-rules.ts";
import { Fields } from "../../wire/fields.ts";
import { spliceMap } from "../../wire/msgpack.ts";
import { type Finding, type FindingParts, Findings } from "./findings.ts";
import { Guard } from "./guard.ts";
import type { Query } from "./query.ts";
import { type Answer, answerOf } from "./rows.ts";

type Settings = Pick<MasterSettings, "mine_get" | "nodegroups"> & { brine: { mine_limit: number } };

/** A minion of another master. `verdicts` are that master's, on rules that need the minion's grains or pillar. */
export interface Stranger {
  path: string[];
  verdicts: [address: Buffer, admits: boolean][];
}

class TooLarge extends Error {}

const functionsIn = (mine: Buffer | undefined) => new Map(mine && new Fields(mine, "a mine"));

export class Mine {
  readonly guard: Guard;
  private readonly findings: Findings;

  constructor(
    private readonly context: Context,
    private readonly settings: Settings,
    private readonly parts: FindingParts,
  ) {
    this.findings = new Findings(context, parts);
    this.guard = new Guard(context, settings, parts);
  }

  /** False if the minion's mine would grow too large. It then stays as it was. */
  async send(id: string, values: Fields, clear: boolean): Promise<boolean> {
    try {
      await this.parts.data.change("mine", id, (last) => {
        const mine = spliceMap(new Map([...functionsIn(clear ? undefined : last.mine), ...values]));
        if (mine.length > this.settings.brine.mine_limit) throw new TooLarge();
        // It throws for more functions than could be read again.
        return { mine: new Fields(mine, "a mine").packed };
      });
      return true;
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
      this.context.warnings.add("refused mine values that would take a minion past brine.mine_limit", { id });
      return false;
    }
  }

  delete(id: string, fun: string): Promise<void> {
    return this.parts.data.change("mine", id, (last) => {
      const functions = functionsIn(last.mine);
      return functions.delete(fun) ? { mine: spliceMap(functions) } : last;
    });
  }

  /** Whether there was anything to remove. */
  async flush(id: string): Promise<boolean> {
    let had = false;
    await this.parts.data.change("mine", id, ({ mine }) => {
      had = mine !== undefined;
      return {};
    });
    return had;
  }

  /** The query without the functions that `mine_get` keeps from its asker. */
  permitted(query: Query): Query {
    const { mine_get } = this.settings;
    return mine_get ? { ...query, functions: permittedTo(mine_get, query.asker, query.functions) } : query;
  }

  /** The packed answer, for an asker of this master's. */
  async get(query: Query): Promise<Buffer> {
    const finding = await this.findings.of(this.permitted(query));
    const rules = finding.rules.values().map((allowed) => this.guard.ruleOf(allowed));
    const verdicts = query.isMinion ? await this.guard.admitOwn(query.asker, rules) : [];
    return answerFrom(finding, verdicts, query.nested).packed;
  }

  /** The answer lacks whatever is under the rules in `unjudged`, which the stranger's master must judge. */
  async tell(query: Query, { path, verdicts: given }: Stranger): Promise<{ answer: Answer; unjudged: Buffer[] }> {
    const finding = await this.findings.of(this.permitted(query));
    const vouched = new Map(given.map(([address, admits]) => [address.toString("latin1"), admits]));
    const verdicts: boolean[] = [];
    const unjudged: Buffer[] = [];
    for (const allowed of query.isMinion ? finding.rules.values() : []) {
      const rule = this.guard.ruleOf(allowed);
      const own = await this.guard.admitsStranger(rule, query.asker, path);
      const verdict = own ?? vouched.get(rule.address.toString("latin1"));
      if (verdict === undefined) unjudged.push(rule.address);
      verdicts.push(verdict === true);
    }
    return { answer: answerFrom(finding, verdicts, query.nested), unjudged };
  }
}

/** `verdicts` are in the order of the finding's rules. */
function answerFrom(finding: Finding, verdicts: boolean[], nested: boolean): Answer {
  const key = [nested, ...verdicts].map(Number).join("");
  if (finding.last?.key === key) return finding.last.answer;
  const passed = new Set(finding.rules.values().filter((_, index) => verdicts[index]));
  const open = finding.rows.filter((row) => {
    const rule = finding.guarded.get(row);
    return !rule || passed.has(rule);
  });
  finding.last = { key, answer: answerOf(open, nested) };
  return finding.last.answer;
}
