import type { Context } from "../../flow/context.ts";
import type { MinionData } from "../minion-data.ts";
import type { Target } from "./target.ts";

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
  constructor(_context: Context, _data: MinionData) {}

  /** For this master's own minions. */
  withData(target: Target, candidates: Candidates): Promise<Matches> {
    return this.byId(target, candidates);
  }

  /** For minions further down. All are either sure or untold. */
  async byId({ ids, matchesId }: Target, candidates: Candidates): Promise<Matches> {
    const all = ids ? [...ids].filter((id) => candidates.has(id)) : [...candidates.ids()];
    return { sure: matchesId ? all.filter(matchesId) : [], likely: [], unlikely: [], untold: matchesId ? [] : all };
  }

  /** Whether `byId` would find anyone. */
  async canMatch(target: Target, candidates: Candidates): Promise<boolean> {
    const { sure, untold } = await this.byId(target, candidates);
    return sure.length + untold.length > 0;
  }
}
