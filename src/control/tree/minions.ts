import type { Presence } from "../../fleet/tree/entry.ts";
import { type Level, MappedRelay } from "../../fleet/tree/lower-relay.ts";
import type { Subtree } from "../../fleet/tree/subtree.ts";
import type { Clock } from "../../io/io.ts";
import { nextTurn } from "../../io/timing.ts";
import type { Page, TreeMinion } from "./minions-call.ts";

const IDS_PER_PAGE = 5000;
const IDS_PER_TURN = 10_000;
const PREFERENCE = { up: 0, unknown: 1, down: 2 };

/** This master first, and each relay before those below it. */
export const levelsOf = (subtree: Subtree): Level[] => [subtree.own, ...[...subtree.branches().values()].flat()];

export async function eachId(clock: Clock, levels: Level[], visit: (level: Level, id: string) => void): Promise<void> {
  let visited = 0;
  for (const level of levels) {
    for (const id of level.listed()) {
      visit(level, id);
      if (++visited % IDS_PER_TURN === 0) await nextTurn(clock);
    }
  }
}

/** What a relay last said of a minion is no longer known once its reports stop coming. */
export function presenceAt(level: Level, said: Presence): Presence {
  const gap = level instanceof MappedRelay && level.gap;
  if (!gap) return said;
  const relay = gap.path.at(-1);
  if (gap.link.state === "down") {
    return { state: "unknown", since: gap.link.since, cause: `its relay ${relay} is unreachable` };
  }
  return { state: "unknown", cause: `its relay ${relay} ${gap.reports ? "has yet to" : "does not"} report` };
}

export async function minionsPage(clock: Clock, subtree: Subtree, wanted: Page | null) {
  const levels = levelsOf(subtree);
  let ids = 0;
  if (!wanted) await eachId(clock, levels, () => ids++);
  const { index, of } = wanted ?? { index: 0, of: Math.max(1, Math.ceil(ids / IDS_PER_PAGE)) };

  const found = new Map<string, { finger: string | undefined; minion: TreeMinion }[]>();
  await eachId(clock, levels, (level, id) => {
    const entry = Bun.hash.xxHash32(id) % of === index ? level.entryOf(id) : undefined;
    if (!entry?.minion) return;
    const { state, since = null, cause = null } = presenceAt(level, entry.minion);
    const path = [...level.path];
    const others = found.getOrInsert(id, []);
    const same = others.find(({ finger }) => !finger || !entry.accepted || finger === entry.accepted);
    if (!same) {
      const minion = { id, state, since, cause, paths: [path], conflict: subtree.conflicts.claims.has(id) };
      others.push({ finger: entry.accepted, minion });
      return;
    }
    const { minion } = same;
    same.finger ||= entry.accepted;
    minion.paths.push(path);
    // It has been away only since it left the last of its masters.
    const leftLater = state === "down" && minion.state === "down" && (since ?? 0) > (minion.since ?? 0);
    if (PREFERENCE[state] < PREFERENCE[minion.state] || leftLater) Object.assign(minion, { state, since, cause });
  });
  const minions = [...found.values()].flat().map(({ minion }) => minion);
  return { minions, next: index + 1 < of ? { index: index + 1, of } : null };
}
