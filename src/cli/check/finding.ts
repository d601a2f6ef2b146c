import type { Inspection } from "../../config/load.ts";

/** With a blocker, Brine would not start or minions would lose something. A warning is for the operator to judge. */
export type Level = "blocker" | "warning" | "ok";

export interface Item {
  /** An id, a path or a tag. */
  name: string;
  note: string;
}

export interface Remark {
  level: Level;
  text: string;
  items?: Item[];
}

export interface Finding extends Required<Remark> {
  topic: string;
}

export interface Site extends Inspection {
  /** The ids of the accepted keys, in order. */
  accepted: string[];
}

export type Check = (site: Site) => Remark[] | Promise<Remark[]>;

/** A remark that is made only if there is something to list. */
export const listing = (level: Level, text: string, items: Item[]): Remark[] =>
  items.length > 0 ? [{ level, text, items }] : [];
