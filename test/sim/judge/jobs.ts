/** Promise 2, for jobs: none runs by surprise. And one that is kept for minions that are away does reach them. */
import { type Execution, type Job, returnName } from "../evidence.ts";
import type { Mishaps } from "../faults.ts";
import type { Fleet } from "../fleet.ts";
import { ancestorsOf, roleOf } from "../topology.ts";

/** Each hop rounds the deadline up to a millisecond, and the caller's own socket takes a moment. */
const LATENESS_MS_MAX = 10;
const GIVEN_UP = ["refused jobs from a master", "jobs expired before they could start"];

export function judgeExecutions(fleet: Fleet, mishaps: Mishaps): void {
  const { evidence } = fleet;
  for (const execution of evidence.executions.values()) {
    const { job, minion, startedAtMs } = execution;
    const what = `${job.command} ran on ${minion}`;
    evidence.count("judged: commands run");
    if (!job.minions.includes(minion)) evidence.breach("once", `${what}, which was no target`);
    if (startedAtMs > job.askedAtMs + 5000) evidence.count("path: a job ran on a minion that had been away");

    // Plain Salt cannot tell how long a job was on its way.
    const lateMs = roleOf(minion) === "stock" || job.asker === fleet.plan.stockTop ? 0 : startedAtMs - job.deadlineMs;
    if (lateMs > LATENESS_MS_MAX + clockErrorMs(fleet, mishaps, execution, -1)) {
      evidence.breach("once", `${what} ${Math.round(lateMs)} ms after its deadline`);
    }
    const lockedOut = (master: string): boolean =>
      mishaps.deletions.some(
        (gone) =>
          gone.id === minion && gone.master === master && gone.fromMs < job.askedAtMs && startedAtMs < gone.toMs,
      );
    if (fleet.topology[minion]?.every(lockedOut)) evidence.breach("revoked", `${what}, whose key was deleted`);
  }
}

/** For the jobs that were still alive when the links had had their time to heal. */
export function judgeKeptJobs(fleet: Fleet, mishaps: Mishaps, healedByMs: number): void {
  const { evidence, topology } = fleet;
  // A host takes no jobs from before it first met its master.
  for (const job of fleet.plan.coldStart ? [] : evidence.jobs.values()) {
    if (!job.kept || job.jid === undefined || job.asker === fleet.plan.stockTop || job.askedAtMs >= healedByMs)
      continue;
    for (const minion of job.minions.filter((name) => roleOf(name) === "minion")) {
      if (job.deadlineMs - clockErrorMs(fleet, mishaps, { job, minion }, 1) < healedByMs + 10_000) continue;
      // A master forgets a peer whose key is deleted, until it has been accepted and has connected again.
      const way = [minion, ...ancestorsOf(topology, minion)];
      if (mishaps.deletions.some(({ id }) => way.includes(id))) continue;
      evidence.count("judged: jobs kept for a minion");
      if (evidence.executions.has(returnName(job.command, minion))) continue;
      const reported = [minion, ...ancestorsOf(topology, minion)].some((name) =>
        fleet.daemon(name).counted(...GIVEN_UP),
      );
      if (!reported && !crashedSince(fleet, minion, job)) {
        evidence.breach("counted", `${job.command} never ran on ${minion}, and nobody said why`);
      }
    }
  }
}

/** A job that was recorded just before a crash may have started, so it is not started again. */
function crashedSince(fleet: Fleet, minion: string, job: Job): boolean {
  return fleet.daemon(minion).lifetimes.some(({ ended }) => ended?.how === "crash" && ended.atMs >= job.askedAtMs);
}

/** Only the wall clock tells a master how long it was away, and how long a request waited in its socket. */
function clockErrorMs(
  fleet: Fleet,
  mishaps: Mishaps,
  { job, minion }: Pick<Execution, "job" | "minion">,
  sign: 1 | -1,
) {
  const restarted = ancestorsOf(fleet.topology, minion).filter((name) =>
    fleet.daemon(name).lifetimes.some(({ startedAtMs }) => startedAtMs > job.askedAtMs),
  );
  const jumps = mishaps.jumps.filter(
    ({ host, atMs }) => restarted.includes(host) || (host === job.asker && atMs >= job.askedAtMs),
  );
  return jumps.reduce((sum, { ms }) => sum + Math.max(0, sign * ms), 0);
}
