import type { Context } from "../../flow/context.ts";
import type { MinionData } from "../minion-data.ts";
import type { Verdict } from "./logic.ts";
import { Pacer } from "./pacer.ts";
import { type PackedData, sizeOf, type Target, TargetError } from "./target.ts";

/** What it costs to take up a minion at all. See `effort.ts`. */
const STEPS_PER_ID = 20;
/** The work that one call may do: a fifth of a second, and 50 µs for each minion, with more for one with much data. */
const ALLOWANCE = { call: 20_000_000, minion: 5000, byte: 20 };

/** A longer list is not looked up at each relay. For 50,000 ids and 50 relays, a publish then took 70 ms, not 510. */
export const LOOK_UPS_MAX = 500;

/** The minions of one master. They may come and go while they are being matched. */
export interface Candidates {
  /** The relays on the way to them, the highest first. */
  path: readonly string[];
  has(id: string): boolean;
  ids(): Iterable<string>;
}

/** Those that cannot match, whatever their data, are in none of the lists. */
export interface Matches {
  /** By their ids and relays alone. */
  sure: string[];
  /** By the data that they last sent. */
  likely: string[];
  unlikely: string[];
  /** There is no data to tell. */
  untold: string[];
}

/** Each call leaves the event loop free, and throws a `TargetError` for a pattern that takes too long. */
export class Matcher {
  private readonly pacer: Pacer;

  constructor(
    { io }: Pick<Context, "io">,
    private readonly data: Pick<MinionData, "page">,
  ) {
    this.pacer = new Pacer(io.clock);
  }

  /** For this master's own minions. */
  async withData(target: Target, candidates: Candidates): Promise<Matches> {
    const { sure, untold: open } = await this.byId(target, candidates);
    if (target.needs.length === 0) return { sure, likely: [], unlikely: [], untold: open };

    const matches: Matches = { sure, likely: [], unlikely: [], untold: [] };
    const judge = this.judging(target, candidates);
    for (let from = 0; from < open.length; ) {
      for (const [id, data] of await this.dataFrom(target, open, from)) {
        if (this.pacer.spent) await this.pacer.pause();
        const verdict = judge(id, data);
        matches[verdict === undefined ? "untold" : verdict ? "likely" : "unlikely"].push(id);
        from++;
      }
    }
    return matches;
  }

  /** For minions further down. All are either sure or untold. */
  byId(target: Target, candidates: Candidates): Promise<Matches> {
    return this.search(target, candidates, Number.POSITIVE_INFINITY);
  }

  /** Whether `byId` would find anyone. */
  async canMatch(target: Target, candidates: Candidates): Promise<boolean> {
    const { sure, untold } = await this.search(target, candidates, 1);
    return sure.length + untold.length > 0;
  }

  private async search(target: Target, candidates: Candidates, enough: number): Promise<Matches> {
    const { pacer } = this;
    const sure: string[] = [];
    const untold: string[] = [];
    const judge = this.judging(target, candidates);
    const named = target.ids && target.ids.size <= LOOK_UPS_MAX ? target.ids : undefined;
    for (const id of named ?? candidates.ids()) {
      if (pacer.spent) await pacer.pause();
      pacer.spend(STEPS_PER_ID);
      const verdict = (!named || candidates.has(id)) && judge(id);
      if (verdict !== false) (verdict ? sure : untold).push(id);
      if (sure.length + untold.length >= enough) break;
    }
    return { sure, likely: [], unlikely: [], untold };
  }

  private judging(target: Target, { path }: Candidates): (id: string, data?: PackedData) => Verdict {
    let allowed = ALLOWANCE.call;
    return (id, data) => {
      try {
        const verdict = target.judge(id, path, data);
        allowed += ALLOWANCE.minion + (data ? sizeOf(data) * ALLOWANCE.byte : 0) - target.steps;
        if (allowed >= 0) return verdict;
        throw new TargetError("the target takes too long to match against this many minions; simplify its patterns");
      } finally {
        this.pacer.spend(target.steps);
      }
    };
  }

  /** As many of the `ids` after the first `from` as a page holds, with what the target needs of their data. */
  private async dataFrom({ needs }: Target, ids: string[], from: number): Promise<[string, PackedData][]> {
    const pages = await Promise.all(
      needs.map(async ([kind, fields]) => {
        const { records, read } = await this.data.page(kind, ids, from, fields);
        return { kind, read, found: new Map(records) };
      }),
    );
    return ids.slice(from, from + Math.min(...pages.map(({ read }) => read))).map((id) => {
      const data: PackedData = {};
      for (const { kind, found } of pages) data[kind] = found.get(id);
      return [id, data];
    });
  }
}
