/** The tree as `brine tree` shows it. docs/tree.md describes each field. Times are wall times in milliseconds. */
import { z } from "zod";
import { procedure } from "../../wire/procedure.ts";
import { State } from "./minions-call.ts";

export const LISTED_MAX = 100;
export const TEXT_CHARS_MAX = 500;

const count = z.number().nonnegative();
const text = z.string().max(TEXT_CHARS_MAX);
const path = z.array(text);

export const Conflict = z.object({ id: text, claims: z.array(z.object({ path, finger: text })) });
export type Conflict = z.infer<typeof Conflict>;

export const Uplink = z.object({
  master: text,
  state: text,
  cause: text.nullable(),
  queue: z.object({ items: count, bytes: count, limit: count, lag_ms: count, set_aside: count }),
});
export type Uplink = z.infer<typeof Uplink>;

/** What changes too often for the map, and so is asked of each relay. */
export const Health = z.object({
  uplinks: z.array(Uplink).max(LISTED_MAX),
  waiting_relays: z.array(text).max(LISTED_MAX),
  conflicts: z.array(Conflict).max(LISTED_MAX),
});
export type Health = z.infer<typeof Health>;

export const HEALTH = procedure("tree.health", z.object({}), Health);

const Counts = z.object({ up: count, down: count, unknown: count });
export type Counts = z.infer<typeof Counts>;

export const Master = z.object({
  id: z.string().nullable(),
  path,
  link: z.object({ state: State, since: z.number().nullable(), cause: z.string().nullable() }).nullable(),
  software: z.enum(["brine", "stock"]).nullable(),
  version: z.string().nullable(),
  link_version: count.nullable(),
  map: z.enum(["current", "updating", "cut", "last_known", "learned"]),
  minions: Counts,
  last_known: Counts.nullable(),
  out_of_scope: count,
  keys: z.object({ accepted: count, pending: count, rejected: count, denied: count, unlisted: count }).nullable(),
  health: Health.omit({ conflicts: true }).extend({ as_of: z.number(), live: z.boolean() }).nullable(),
  health_error: z.string().nullable(),
});
export type Master = z.infer<typeof Master>;

export const Topology = z.object({
  /** This one first, and each relay before those below it. */
  masters: z.array(Master),
  conflicts: z.array(Conflict),
  conflicts_unlisted: count,
});
export type Topology = z.infer<typeof Topology>;

export const TOPOLOGY = procedure("tree.topology", z.object({}), Topology);
