/**
 * One mine for the tree. A query goes up as far as masters share, and the highest asks every master that may have a
 * match. Values stay with their owners, each of which applies its own rules.
 */
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import type { Mine } from "../../content/mine/mine.ts";
import { Query } from "../../content/mine/query.ts";
import { inSaltsOrder, packRows, Row } from "../../content/mine/rows.ts";
import { listIn, mastersTarget } from "../../content/mine/targets.ts";
import type { Context } from "../../flow/context.ts";
import { quoted, Refused } from "../../jobs/access/refused.ts";
import { candidatesOf } from "../../jobs/branches.ts";
import type { MastersAbove } from "../../link/up/asker.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { checked, procedure, serve } from "../../wire/procedure.ts";
import { countValues } from "../../wire/scan.ts";
import type { Core } from "../core.ts";
import { askEach, lowerRelays, mayTell, ownPath } from "../runners/master/below.ts";

/** What a relay sends its master. A later form gets another name. */
export const SHARED_GET = "_brine_mine_get_1";
/** Longer than the questions that it leads to. */
const ABOVE_MS_MAX = 25_000;
/** The second brings the verdicts. A third is for a rule that has come meanwhile. */
const ROUNDS_MAX = 3;

const bytes = z.instanceof(Buffer);
const Asked = z.object({ query: Query, path: z.array(z.string()), verdicts: z.array(z.tuple([bytes, z.boolean()])) });
type Asked = z.infer<typeof Asked>;
const Told = z.object({ rows: z.array(Row), unjudged: z.array(bytes) });
const Gathered = Told.extend({ missing: z.array(z.object({ master: z.string(), cause: z.string() })) });
type Gathered = z.infer<typeof Gathered>;

const MINE_HERE = procedure("mine.get.1", Asked, Told);

export class Sharing {
  /** The masters above that were last found not to share. */
  private readonly outsiders = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly core: Core & { mastersAbove?: MastersAbove | undefined },
    private readonly mine: Mine,
  ) {
    core.questions.answer(serve(MINE_HERE, ({ query, ...stranger }) => mine.tell(query, stranger)));
  }

  /** The packed answer, for an asker of this master's. */
  async get(given: Query): Promise<Buffer> {
    const { core, mine } = this;
    const query = mine.permitted(given);
    const address = new Fields(query.address, "a target");
    const target = mastersTarget(address, query.exactPillar);
    if (query.functions.length === 0 || target.ids?.values().every((id) => core.keys.has(id))) return mine.get(query);

    const asked: Asked = { query, path: ownPath(core), verdicts: [] };
    for (let round = 0; round < ROUNDS_MAX; round++) {
      const { rows, unjudged, missing } = await this.gather(asked);
      if (unjudged.length === 0) {
        this.accept(query, missing);
        const ordered = inSaltsOrder(rows, ([, minion]) => minion, listIn(address, target));
        return packRows(ordered, query.nested);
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
    return pack(await this.gather({ ...asked, path: [...here, ...asked.path] }));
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
      const { master, state } = above.status;
      try {
        const reply = state === "stock" ? {} : unpack(await above.ask(pack({ cmd: SHARED_GET, asked }), ABOVE_MS_MAX));
        if (Bun.deepEquals(reply, {})) {
          this.noteOutsider(master);
          continue;
        }
        this.outsiders.delete(master);
        return checked(Gathered, reply, `the mine of ${master}`);
      } catch (error) {
        if (!this.outsiders.has(master)) away.push({ master, cause: messageOf(error) });
      }
    }
    const below = await this.gatherBelow(asked);
    return { ...below, missing: [...away, ...below.missing] };
  }

  private noteOutsider(master: string): void {
    if (this.outsiders.has(master)) return;
    this.outsiders.add(master);
    this.context.log.warn({ master }, "a master above does not share the mine, so sharing ends here");
  }

  private async gatherBelow(asked: Asked): Promise<Gathered> {
    const { core } = this;
    const { query, ...stranger } = asked;
    const target = mastersTarget(new Fields(query.address, "a target"), query.exactPillar);
    const concerned: (readonly string[])[] = [];
    for (const relay of lowerRelays(core)) {
      const mayMatch = !relay.complete || (await core.matcher.canMatch(target, candidatesOf(relay, ownPath(core))));
      if (mayMatch) concerned.push(relay.path);
    }
    const [own, { answers, unasked }] = await Promise.all([
      this.mine.tell(query, stranger),
      askEach(core, concerned, MINE_HERE, () => asked),
    ]);
    const believed = answers.flatMap(([path, { rows }]) =>
      rows.filter(([fun, id, value]) => query.functions.includes(fun) && mayTell(core, path, id) && countValues(value)),
    );
    // Of two owners the last counts, and so a relay cannot speak for a minion of this master's.
    const rows = new Map([...believed, ...own.rows].map((row) => [`${row[1]}/${row[0]}`, row]));
    const unjudged = [own, ...answers.map(([, told]) => told)].flatMap((told) => told.unjudged);
    return {
      rows: unjudged.length > 0 ? [] : [...rows.values()],
      unjudged,
      missing: unasked.map(({ relay, cause }) => ({ master: relay, cause })),
    };
  }
}
