/** Promises 1 and 2, for returns: each that was acknowledged reaches the master that asked, once, and no other tree. */
import { lookUp } from "../actors/operator.ts";
import { type Execution, type Job, returnName } from "../evidence.ts";
import type { Fleet } from "../fleet.ts";
import { ancestorsOf, roleOf } from "../topology.ts";
import type { Disks } from "./disks.ts";
import { checkBody } from "./return-body.ts";

const NOT_STORED = "could not store a job's result, and will try again";
const PRUNED_EARLY = "pruned delivered jobs early, to stay within brine.store_limit";
const SET_ASIDE = "set aside returns that a master refuses";

/** A Brine minion acknowledges to nobody, so its result counts once it is on disk, or has had time to be. */
function isOwed(disks: Disks, { job, minion, ended, lifetime, acknowledged }: Execution): boolean {
  if (acknowledged || disks.holders(returnName(job.command, minion)).length > 0) return true;
  if (!lifetime || !ended) return false;
  return !lifetime.ended || !(lifetime.crashedSoonAfter(ended.atMs) || lifetime.logged(NOT_STORED) > 0);
}

/** A master refuses what is larger than an eighth of its memory. That waits below it, and is reported. */
function isSetAside(fleet: Fleet, { minion, ended }: Execution): boolean {
  const above = ancestorsOf(fleet.topology, minion).map((name) => fleet.daemon(name));
  const tooLarge = above.some(({ role }) => (ended?.output.length ?? 0) > role.brine.memory / 8);
  return tooLarge && fleet.all.some((daemon) => daemon.counted(SET_ASIDE) > 0);
}

const owed = (fleet: Fleet, disks: Disks) =>
  [...fleet.evidence.executions].filter(([, execution]) => isOwed(disks, execution) && !isSetAside(fleet, execution));

export function undelivered(fleet: Fleet, disks: Disks): string[] {
  const missing = owed(fleet, disks).filter(([name, { job }]) => !disks.of(job.asker).returns.has(name));
  return missing.map(([name]) => name);
}

/** What the stores have held over the whole run. */
export function judgeReturns(fleet: Fleet, disks: Disks): void {
  const { evidence, topology } = fleet;
  evidence.count("judged: returns that were owed", owed(fleet, disks).length);
  for (const name of undelivered(fleet, disks)) {
    evidence.breach("kept", `${name} never reached the master that asked; it was on [${disks.holders(name)}]`);
  }
  for (const [name, { job, minion }] of evidence.executions) {
    // A relay reports its own jobs upward.
    const entitled = [job.asker, ...ancestorsOf(topology, job.asker)];
    const forgotten = (host: string) =>
      fleet.daemon(host).hasSmallStore && disks.of(host).prunedJids.has(job.jid ?? "");
    for (const host of disks.holders(name)) {
      // A store that had to prune a job no longer knows who asked, or what has come back.
      if (roleOf(host) === "top" && !entitled.includes(host)) {
        const path = [minion, ...ancestorsOf(topology, minion)].filter((each) => fleet.daemons.has(each));
        if (path.some(forgotten)) evidence.count("limit: a pruned job's return went to another top too");
        else evidence.breach("kept", `${name} went to ${host}, though ${job.asker} asked`);
      }
      const rows = disks.of(host).returns.get(name) ?? [];
      if (rows.length === 1) continue;
      if (new Set(rows).size === rows.length && forgotten(host))
        evidence.count("limit: a pruned job's return was stored again");
      else evidence.breach("once", `${host} stored ${name} twice`);
    }
  }
}

/** What the master that asked says now, on its control socket. */
export async function judgeLookup(fleet: Fleet, disks: Disks, job: Job): Promise<void> {
  const { evidence } = fleet;
  const { asker, jid } = job;
  if (jid === undefined) return;
  const found = (await lookUp(fleet.daemon(asker), jid)).map((entry) => checkBody(evidence, entry, asker, job));
  const held = disks.of(asker);
  const master = fleet.daemon(asker);
  if (master.hasSmallStore && (held.prunedJids.has(jid) || master.counted(PRUNED_EARLY) > 0)) return;
  for (const name of job.minions.map((minion) => returnName(job.command, minion))) {
    if (held.returns.has(name) && !found.includes(name)) evidence.breach("kept", `${asker} had ${name}, and lost it`);
  }
}
