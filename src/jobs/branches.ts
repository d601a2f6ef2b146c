/** Which relays a job goes to, and what can be said at once of the minions behind those that are away. */
import type { Relays } from "../fleet/relays.ts";
import { type Candidates, LOOK_UPS_MAX, type Matcher } from "../fleet/targets/matcher.ts";
import type { Target } from "../fleet/targets/target.ts";
import type { LowerRelay, Subtree } from "../fleet/tree/subtree.ts";
import type { Absence } from "../link/forecast.ts";
import type { Terms } from "../link/terms.ts";
import { absence } from "./absence.ts";

export interface BranchParts {
  relays: Relays;
  subtree: Subtree;
  matcher: Matcher;
}

export interface Routing {
  /** These get the job, now or when they are back. */
  sent: { reporting: string[]; older: string[]; stock: string[] };
  /** Those of them that are not known to be away. */
  awaited: Set<string>;
  absent: [minion: string, Absence][];
  unreachable: [relay: string, Absence][];
}

export function candidatesOf(relay: LowerRelay, above: readonly string[]): Candidates {
  return { path: [...above, ...relay.path], has: (id) => relay.has(id), ids: () => relay.ids() };
}

/** The known minions of a branch that match, and whether they are all that could. */
export async function matchBranch(matcher: Matcher, target: Target, branch: LowerRelay[], above: readonly string[]) {
  const found = await Promise.all(branch.map((relay) => matcher.byId(target, candidatesOf(relay, above))));
  const whole = branch.every(({ complete }) => complete) && found.every(({ untold }) => untold.length === 0);
  return { minions: found.flatMap(({ sure }) => sure), whole };
}

/** The ids that no master has. */
export function unknownAmong(ids: ReadonlySet<string>, masters: Pick<Candidates, "has" | "ids">[]): string[] {
  if (ids.size <= LOOK_UPS_MAX) return [...ids].filter((id) => !masters.some((master) => master.has(id)));
  const unknown = new Set(ids);
  for (const master of masters) for (const id of master.ids()) unknown.delete(id);
  return [...unknown];
}

async function holdsMatch(matcher: Matcher, target: Target, branch: LowerRelay[], above: readonly string[]) {
  for (const relay of branch) if (await matcher.canMatch(target, candidatesOf(relay, above))) return true;
  return false;
}

/** `placed` says that the target names its minions, and that each is known to be somewhere. */
export async function route(parts: BranchParts, target: Target, terms: Terms, placed: boolean): Promise<Routing> {
  const { path = [], keep } = terms;
  const { relays, subtree, matcher } = parts;
  const routing: Routing = {
    sent: { reporting: [], older: [], stock: [] },
    awaited: new Set(),
    absent: [],
    unreachable: [],
  };
  const stock = new Set(relays.accepted("stock"));
  for (const [relay, branch] of subtree.branches()) {
    const [{ link, reports }] = branch;
    const kind = stock.has(relay) ? "stock" : reports ? "reporting" : "older";
    if (link.state !== "down") {
      const holds = () => holdsMatch(matcher, target, branch, path);
      if (branch.every(({ current }) => current) && !(await holds())) continue;
      routing.sent[kind].push(relay);
      if (!placed || kind !== "stock" || (await holds())) routing.awaited.add(relay);
      continue;
    }
    const kept = keep && kind !== "stock";
    if (kept) routing.sent[kind].push(relay);
    const why = absence("unreachable", { relay, since: link.since, kept });
    const { minions, whole } = await matchBranch(matcher, target, branch, path);
    for (const id of minions) routing.absent.push([id, why]);
    if (!whole && !placed) routing.unreachable.push([relay, why]);
  }
  return routing;
}
