/** One mine for the tree. A query goes up as far as masters share, and the highest asks those below it. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Mine } from "../../content/mine/mine.ts";
import type { Query } from "../../content/mine/query.ts";
import { mastersTarget } from "../../content/mine/targets.ts";
import type { Context } from "../../flow/context.ts";
import { quoted, Refused } from "../../jobs/access/refused.ts";
import type { Asker, MastersAbove } from "../../link/up/asker.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { checked } from "../../wire/procedure.ts";
import type { Core } from "../core.ts";
import { ownPath } from "../runners/master/below.ts";
import { BranchMines } from "./branch-mines.ts";
import { LastAnswers } from "./last-answers.ts";
import { Asked, Gathered, received, SHARED_GET, toSend } from "./messages.ts";

/** Longer than the questions that it leads to. */
const ABOVE_MS_MAX = 25_000;
/** The second brings the verdicts. A third is for a rule that has come meanwhile. */
const ROUNDS_MAX = 3;

export class Sharing {
  private readonly branch: BranchMines;
  private readonly fromAbove: LastAnswers;
  /** The masters above that were last found not to share. */
  private readonly outsiders = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly core: Core & { mastersAbove?: MastersAbove | undefined },
    private readonly mine: Mine,
  ) {
    this.branch = new BranchMines(context, core, mine);
    this.fromAbove = new LastAnswers(context.budget.messageBytesMax / 8);
  }

  /** The packed answer, for an asker of this master's. */
  async get(given: Query): Promise<Buffer> {
    const { core, mine } = this;
    const query = mine.permitted(given);
    const { ids } = mastersTarget(new Fields(query.address, "a target"), query.exactPillar);
    if (query.functions.length === 0 || ids?.values().every((id) => core.keys.has(id))) return mine.get(query);

    const asked: Asked = { query, path: ownPath(core), verdicts: [] };
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const { answer, unjudged, missing } = await this.gather(asked);
      if (unjudged.length === 0) {
        this.accept(query, missing);
        return answer.packed;
      }
      const rules = unjudged.values().map((rule) => mine.guard.ruleAt(rule));
      const verdicts = await mine.guard.admitOwn(query.asker, rules);
      for (const [index, rule] of unjudged.entries()) asked.verdicts.push([rule, verdicts[index] === true]);
    }
    throw new Error("the rules of the mine keep changing");
  }

  /** Serves `SHARED_GET`. */
  async fromBelow(load: Fields, relay: string): Promise<Buffer> {
    const asked = checked(Asked, load.value("asked"), "a relay's query for the mine");
    const here = ownPath(this.core);
    if (asked.path[0] !== relay || !this.core.relays.speaksFor(relay, asked.query.asker)) {
      throw new Refused(`${quoted(relay)} may not ask the mine for ${quoted(asked.query.asker)}`);
    }
    if (here.some((id) => asked.path.includes(id))) throw new Error(`${here} is both above and below ${relay}`);
    const gathered = await this.gather({ ...asked, path: [...here, ...asked.path] });
    return pack({ ...gathered, answer: toSend(gathered.answer, asked) });
  }

  /** Throws unless an answer without these masters will do. */
  private accept({ asker }: Query, missing: Gathered["missing"]): void {
    const [first] = missing;
    if (!first) return;
    const masters = missing.map(({ master }) => master);
    if (this.settings.brine.mine_sharing === "whole") {
      throw new Error(`the mine of ${masters.join(", ")} is out of reach: ${first.cause}`);
    }
    this.context.warnings.add("answered from a part of the tree's mine", { id: asker, ...first });
    this.core.events.fromThisHost({ tag: "brine/mine/partial", data: pack({ id: asker, missing: masters }) });
  }

  private async gather(asked: Asked): Promise<Gathered> {
    const away: Gathered["missing"] = [];
    for (const above of (await this.core.mastersAbove?.each) ?? []) {
      const { master } = above.status;
      try {
        const gathered = await this.askAbove(above, asked);
        this.note(master, gathered !== undefined);
        if (gathered) return gathered;
      } catch (error) {
        if (!this.outsiders.has(master)) away.push({ master, cause: messageOf(error) });
      }
    }
    const below = await this.branch.gather(asked);
    return { ...below, missing: [...away, ...below.missing] };
  }

  /** Undefined if that master does not share. It then knows no such request, and answers with an empty map. */
  private async askAbove(above: Asker, asked: Asked): Promise<Gathered | undefined> {
    const { master, state } = above.status;
    if (state === "stock") return undefined;
    const known = this.fromAbove.get(asked.query, master);
    const request = pack({ cmd: SHARED_GET, asked: { ...asked, known: known?.digest } });
    const reply = unpack(await above.ask(request, ABOVE_MS_MAX));
    if (Bun.deepEquals(reply, {})) return undefined;
    const { answer, ...rest } = checked(Gathered, reply, `the mine of ${master}`);
    return { ...rest, answer: this.fromAbove.set(asked.query, master, received(answer, known)) };
  }

  private note(master: string, shares: boolean): void {
    if (shares) this.outsiders.delete(master);
    if (shares || this.outsiders.has(master)) return;
    this.outsiders.add(master);
    this.context.log.warn({ master }, "a master above does not share the mine, so sharing ends here");
  }
}
