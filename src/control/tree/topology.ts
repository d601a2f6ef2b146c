import { version } from "../../../package.json";
import { KEY_STATES } from "../../fleet/tree/entry.ts";
import type { Level, MappedRelay } from "../../fleet/tree/lower-relay.ts";
import type { Clock } from "../../io/io.ts";
import { LINK_VERSION } from "../../link/brine/messages.ts";
import type { Core } from "../core.ts";
import { type Checkup, type Checkups, ownHealth } from "./health.ts";
import { eachId } from "./minions.ts";
import { type Conflict, type Counts, LISTED_MAX, type Master, type Topology } from "./topology-call.ts";

type Census = { minions: Counts; keys: NonNullable<Master["keys"]> };

export async function topology(clock: Clock, core: Core, checkups: Checkups): Promise<Topology> {
  const { subtree, relays, relayId } = core;
  const lower = [...subtree.branches().values()].flat().sort(inTreeOrder);
  const [health, checked, censuses] = await Promise.all([
    ownHealth(core),
    checkups.of(lower),
    count(clock, [subtree.own, ...lower]),
  ]);
  const own: Master = {
    id: relayId ?? null,
    path: [],
    link: null,
    software: "brine",
    version,
    link_version: LINK_VERSION,
    map: "current",
    ...censuses(subtree.own),
    last_known: null,
    out_of_scope: 0,
    ...healthIn({ last: { health, asOf: clock.now() }, live: true, error: undefined }),
  };

  // A relay keeps to itself a claim that its own lower relay may not make, so only it can tell of that conflict.
  const conflicts = new Map(health.conflicts.map((conflict): [string, Conflict] => [conflict.id, conflict]));
  for (const [index, { path }] of lower.entries()) {
    for (const { id, claims } of (checked[index]?.live && checked[index].last?.health.conflicts) || []) {
      if (conflicts.has(id) || subtree.conflicts.claims.has(id) || !relays.speaksFor(path[0] ?? "", id)) continue;
      conflicts.set(id, { id, claims: claims.map((claim) => ({ ...claim, path: [...path, ...claim.path] })) });
    }
  }
  const listed = [...conflicts.values().take(LISTED_MAX)].sort((a, b) => (a.id < b.id ? -1 : 1));
  const known = subtree.conflicts.claims.size + conflicts.size - health.conflicts.length;
  return {
    masters: [own, ...lower.map((relay, index) => describe(relay, censuses(relay), checked[index]))],
    conflicts: listed,
    conflicts_unlisted: Math.max(0, known - listed.length),
  };
}

/** No id holds a control character, so this separator sorts a relay's own branch before its next sibling. */
const inTreeOrder = (a: Level, b: Level): number => (a.path.join("\0") < b.path.join("\0") ? -1 : 1);

async function count(clock: Clock, levels: Level[]): Promise<(level: Level) => Census> {
  const censuses = new Map<Level, Census>();
  const empty = ({ unlisted }: Level): Census => ({
    minions: { up: 0, down: 0, unknown: 0 },
    keys: { accepted: 0, pending: 0, rejected: 0, denied: 0, unlisted },
  });
  const censusOf = (level: Level): Census => censuses.getOrInsertComputed(level, empty);
  await eachId(clock, levels, (level, id) => {
    const { minions, keys } = censusOf(level);
    const entry = level.entryOf(id);
    if (entry?.minion) minions[entry.minion.state]++;
    for (const state of KEY_STATES) if (entry?.[state] !== undefined) keys[state]++;
  });
  return censusOf;
}

function describe(relay: MappedRelay, { minions, keys }: Census, checkup: Checkup | undefined): Master {
  const { path, link, facts, reports, gap } = relay;
  // A relay that has never been heard from is treated as stock, but may be anything.
  const unseen = link.state !== "up" && facts.link.since === undefined && minions.unknown === 0;
  return {
    id: path.at(-1) ?? null,
    path: [...path],
    link: { state: link.state, since: link.since ?? null, cause: link.cause ?? null },
    software: facts.stock ? (unseen ? null : "stock") : "brine",
    version: facts.release ?? null,
    link_version: facts.protocol ?? null,
    map: mapState(relay),
    minions: gap ? { up: 0, down: 0, unknown: minions.up + minions.down + minions.unknown } : minions,
    last_known: gap && reports ? minions : null,
    out_of_scope: relay.barred,
    keys: reports ? keys : null,
    ...healthIn(checkup),
  };
}

function mapState({ reports, gap, current, facts }: MappedRelay): Master["map"] {
  if (facts.cut) return "cut";
  if (!reports) return "learned";
  return gap ? "last_known" : current ? "current" : "updating";
}

function healthIn(checkup: Checkup | undefined): Pick<Master, "health" | "health_error"> {
  const { last, live = false, error = null } = checkup ?? {};
  if (!last) return { health: null, health_error: error };
  const { uplinks, waiting_relays } = last.health;
  return { health: { uplinks, waiting_relays, as_of: last.asOf, live }, health_error: error };
}
