import type { Caller } from "../caller.ts";

const PING_GAP_MS = 20;

/**
 * The milliseconds of each ping, for each group of minions, until `work` ends. Pings go out at a steady pace whether or
 * not the last was answered, so no stall can hide between two of them.
 */
export async function pingDuring(
  work: Promise<unknown>,
  caller: Caller,
  groups: readonly (readonly string[])[],
): Promise<number[][]> {
  const pings = groups.map((): Promise<number>[] => []);
  const ended = work.catch(() => {});
  for (let turn = 0; Bun.peek.status(ended) === "pending"; turn++) {
    for (const [group, ids] of groups.entries()) {
      pings[group]?.push(caller.ping([ids[turn % ids.length] ?? ""], 1).catch(() => Number.POSITIVE_INFINITY));
      await Bun.sleep(PING_GAP_MS / groups.length);
    }
  }
  return Promise.all(pings.map((group) => Promise.all(group)));
}
