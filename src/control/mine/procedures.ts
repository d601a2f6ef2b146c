import { z } from "zod";
import { procedure } from "../../wire/procedure.ts";
import { Unasked } from "../runners/procedures.ts";

const bytes = z.instanceof(Buffer);
const ids = z.array(z.string());

/** `load` is packed as a minion's request is, and so is the answer. */
export const MINE_GET = procedure("mine.get", z.object({ load: bytes }), bytes);

export const CLEARED = ["grains", "pillar", "mine", "mine_func", "all"] as const;
export type Cleared = (typeof CLEARED)[number];
export const CLEARED_PER_CALL = 100;

const clear = (what: Cleared) =>
  procedure(
    `cache.clear_${what}`,
    z.object({ path: ids, minions: ids.max(CLEARED_PER_CALL), fun: z.string().nullable() }),
    z.object({ unasked: Unasked }),
  );

/** One for each runner, since a caller may be allowed only some. */
export const CLEAR = Object.fromEntries(CLEARED.map((what) => [what, clear(what)])) as Record<
  Cleared,
  ReturnType<typeof clear>
>;
