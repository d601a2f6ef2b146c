/** Promise 6: a caller gets one outcome for each minion, and what it is told of an absence is true. */
import { returnName } from "../evidence.ts";
import type { Mishaps } from "../faults.ts";
import type { Fleet } from "../fleet.ts";
import { ancestorsOf, roleOf } from "../topology.ts";

export function judgeOutcomes({ evidence, topology, plan }: Fleet, mishaps: Mishaps): void {
  for (const { told, command, asker, minions, kept } of evidence.jobs.values()) {
    if (!told || asker === plan.stockTop) continue;
    const { absent, returned, unreachable } = told.tally;
    for (const [minion, { reason }] of absent) {
      const said = `the caller of ${command} was told that ${minion} is absent (${reason})`;
      const ran = evidence.executions.get(returnName(command, minion));
      evidence.count(`path: an absence had the reason "${reason}"`);
      if (!minions.includes(minion)) evidence.breach("known", `${said}, which was no target`);
      if (!ran || kept) continue;
      // Plain Salt cannot tell how long a job was on its way.
      const late = ran.startedAtMs > told.atMs && roleOf(minion) !== "stock";
      if (reason === "away" || late) evidence.breach("known", `${said}, and it ran there`);
      const stillRan = (ran.ended?.atMs ?? 0) > told.atMs && !ran.lifetime?.ended;
      if (reason === "lost" && stillRan) evidence.breach("known", `${said} while it was running`);
    }

    // A master knows nothing of a host that it has not met, or whose key is gone.
    for (const minion of plan.coldStart ? [] : minions) {
      const way = [minion, ...ancestorsOf(topology, minion)];
      if (way.some((host) => unreachable.has(host) || mishaps.deletions.some(({ id }) => id === host))) continue;
      evidence.count("judged: outcomes");
      if (!returned.has(minion) && !absent.has(minion)) {
        evidence.breach("known", `the caller of ${command} was told nothing of ${minion}`);
      }
    }
  }
}
