/** What the mine holds for a target, whoever asks. During a highstate every minion asks the same, so it is kept. */

import type { Keys } from "../../fleet/keys.ts";
import type { MinionData } from "../../fleet/minion-data.ts";
import type { Change } from "../../fleet/shelf.ts";
import { Matcher } from "../../fleet/targets/matcher.ts";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Query } from "./query.ts";
import { type Allowed, type Answer, inSaltsOrder, type Row, unwrap } from "./rows.ts";
import { listIn, mastersTarget } from "./targets.ts";

const SEARCHES_AT_ONCE = 2;
const KEPT_MAX = 1000;
/** What a row costs beyond its value. */
const ROW_BYTES = 200;
const NO_DATA = pack({});

export interface FindingParts {
  keys: Pick<Keys, "has" | "ids" | "watch" | "refresh">;
  data: MinionData;
  relayId: string | undefined;
}

export interface Finding {
  rows: Row[];
  /** The rows that not everybody may read, and their distinct rules. */
  guarded: Map<Row, Allowed>;
  rules: Map<string, Allowed>;
  /** The last answer that was made from it, and what that depended on. */
  last?: { key: string; answer: Answer };
}

interface Search {
  functions: string[];
  readsData: boolean;
  /** One that has not begun will see every change so far, so it stays good. */
  begun: boolean;
  bytes: number;
  finding: Promise<Finding>;
}

export const pathOf = ({ relayId }: Pick<FindingParts, "relayId">): string[] =>
  relayId === undefined ? [] : [relayId];

export class Findings {
  /** The one used longest ago comes first. */
  private readonly searches = new Map<string, Search>();
  private readonly gate = new Gate(SEARCHES_AT_ONCE);
  private readonly matcher: Matcher;
  private bytes = 0;

  constructor(
    private readonly context: Context,
    private readonly parts: FindingParts,
  ) {
    const { keys, data } = parts;
    // To Salt, a term is false for a minion that has no data.
    this.matcher = new Matcher(context, {
      async page(kind, ids, from, fields) {
        const { records, read } = await data.page(kind, ids, from, fields);
        const found = new Map(records);
        return { read, records: ids.slice(from, from + read).map((id) => [id, found.get(id) ?? NO_DATA]) };
      },
    });
    keys.watch(() => this.forget(() => true));
    data.watch("data", () => this.forget(({ readsData }) => readsData));
    data.watch("mine", (change) => this.forgetChanged(change));
  }

  /** It has every change that was acknowledged before the call. */
  async of({ address, exactPillar, functions }: Query): Promise<Finding> {
    await Promise.all([this.parts.data.caughtUp(), this.parts.keys.refresh()]);
    const key = JSON.stringify([exactPillar, functions]) + address.toString("latin1");
    const search = this.searches.get(key) ?? this.begin(key, new Fields(address, "a target"), exactPillar, functions);
    this.searches.delete(key);
    this.searches.set(key, search);
    return search.finding;
  }

  private begin(key: string, address: Fields, exactPillar: boolean, functions: string[]): Search {
    const target = mastersTarget(address, exactPillar);
    const work = async (): Promise<Finding> => {
      // The gate may let it through at once, before the search is on the list.
      await Promise.resolve();
      search.begun = true;
      try {
        const { keys } = this.parts;
        const candidates = { path: pathOf(this.parts), has: (id: string) => keys.has(id), ids: () => keys.ids() };
        const { sure, likely, untold } = await this.matcher.withData(target, candidates);
        if (untold.length > 0) throw new Error("Brine cannot match this target exactly as Salt does");
        const minions = inSaltsOrder([...sure, ...likely], String, listIn(address, target));
        const { bytes, ...finding } = await this.read(minions, functions);
        // An answer is kept beside the rows.
        if (this.searches.get(key) === search) this.count(search, 2 * bytes + key.length + ENTRY_BYTES);
        return finding;
      } catch (error) {
        this.forget((other) => other === search);
        throw new Error(`the mine cannot be searched: ${messageOf(error)}`);
      }
    };
    const readsData = target.needs.length > 0;
    const search: Search = { functions, readsData, begun: false, bytes: 0, finding: this.gate.run(work) };
    return search;
  }

  private async read(minions: string[], functions: string[]): Promise<Finding & { bytes: number }> {
    const { messageBytesMax } = this.context.budget;
    const finding: Finding = { rows: [], guarded: new Map(), rules: new Map() };
    let bytes = 0;
    for await (const page of this.parts.data.read("mine", minions, functions)) {
      for (const [minion, record] of page) {
        const mine = new Fields(record, "a mine");
        for (const fun of functions) {
          const stored = mine.raw(fun);
          if (!stored) continue;
          const { value, allowed } = unwrap(stored);
          const row: Row = [fun, minion, value];
          finding.rows.push(row);
          bytes += stored.length + ROW_BYTES;
          if (!allowed) continue;
          const rule = JSON.stringify(allowed.type) + allowed.tgt.toString("latin1");
          finding.guarded.set(row, finding.rules.getOrInsert(rule, allowed));
        }
      }
      if (bytes > messageBytesMax) throw new Error("the answer is larger than brine.memory allows");
    }
    return { ...finding, bytes };
  }

  private count(search: Search, bytes: number): void {
    search.bytes = bytes;
    this.bytes += bytes;
    const { messageBytesMax } = this.context.budget;
    this.forget(() => this.bytes > messageBytesMax / 2 || this.searches.size > KEPT_MAX);
  }

  private forgetChanged({ before, after }: Change): void {
    if (this.searches.size === 0) return;
    const [old, now] = [before, after].map((values) => new Fields(values?.mine ?? NO_DATA, "a mine"));
    const differs = (fun: string): boolean => !Bun.deepEquals(old?.raw(fun), now?.raw(fun));
    this.forget(({ functions }) => !before || functions.some(differs));
  }

  private forget(isStale: (search: Search) => boolean): void {
    for (const [key, search] of this.searches) {
      if (!search.begun || !isStale(search)) continue;
      this.searches.delete(key);
      this.bytes -= search.bytes;
    }
  }
}
