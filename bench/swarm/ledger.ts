import { isProbe } from "../../src/jobs/inquiry/probes.ts";
import type { Job } from "./job.ts";
import { newTally, noteReply, type Tally } from "./tally.ts";

/** What the minions saw, kept apart from any master so that it can judge one. */
export class Ledger {
  readonly counts = {
    signIns: 0,
    /** Publishes dropped because their serial did not rise. */
    stalePublishes: 0,
    returnsAcknowledged: 0,
    eventsAcknowledged: 0,
    /** Requests sent again, after a timeout or a refusal. */
    resends: 0,
    /** Requests dropped after their last try. */
    givenUp: 0,
  };
  /** The sealed sizes of the latest messages. */
  readonly latestBytes = { publish: 0, request: 0 };
  /** Why the latest failed sign-in failed. */
  signInFailure: string | undefined;
  /** For each jid, a byte per minion: a million returns then cost two megabytes. */
  private readonly jobs = new Map<string, { job: Job; deliveries: Uint8ClampedArray; acknowledged: Uint8Array }>();
  private readonly tallies = new Map<string, Tally>();

  /** Past `jobsMax`, the oldest job is forgotten. */
  constructor(
    private readonly ids: readonly string[],
    private readonly jobsMax: number,
  ) {}

  /** How many publishes of this job reached each minion that it was meant for. Those that got none are left out. */
  deliveries(jid: string): Map<string, number> {
    const deliveries = this.jobs.get(jid)?.deliveries;
    return new Map(this.ids.map((id, index) => [id, deliveries?.[index] ?? 0] as const).filter(([, count]) => count));
  }

  /** The minions whose return for this job was acknowledged. */
  acknowledged(jid: string): string[] {
    const acknowledged = this.jobs.get(jid)?.acknowledged;
    return this.ids.filter((_id, index) => acknowledged?.[index]);
  }

  /** The job as the minions received it. */
  job(jid: string): Job | undefined {
    return this.jobs.get(jid)?.job;
  }

  /** Every job that reached a minion, but for a master's own questions, whose answers go no further. */
  get jids(): string[] {
    return [...this.jobs.keys()].filter((jid) => !isProbe(jid));
  }

  /** Over all jobs, how often a minion was sent one that it already had. */
  get repeatedDeliveries(): number {
    let repeats = 0;
    for (const { deliveries } of this.jobs.values()) for (const count of deliveries) repeats += Math.max(0, count - 1);
    return repeats;
  }

  /** Returns whether this is the first time. */
  noteDelivery(job: Job, index: number): boolean {
    const { deliveries } = this.entry(job);
    deliveries[index] = (deliveries[index] ?? 0) + 1;
    if (deliveries[index] === 1) this.tally(job).received++;
    return deliveries[index] === 1;
  }

  noteAcknowledged(job: Job, index: number, replyMs: number): void {
    noteReply(this.tally(job), replyMs);
    this.entry(job).acknowledged[index] = 1;
    if (!isProbe(job.jid)) this.counts.returnsAcknowledged++;
  }

  forgetBefore(jid: string): void {
    for (const byJid of [this.jobs, this.tallies])
      for (const known of byJid.keys()) if (known < jid) byJid.delete(known);
  }

  /** `job` is given if the request was a return. */
  noteSetback(kind: "resends" | "givenUp", job: Job | undefined): void {
    this.counts[kind]++;
    if (job) this.tally(job)[kind]++;
  }

  /** What has happened to jobs since the last call. */
  takeTallies(): Tally[] {
    const tallies = [...this.tallies.values()].filter(({ jid }) => !isProbe(jid));
    this.tallies.clear();
    return tallies;
  }

  private tally(job: Job): Tally {
    return this.tallies.get(job.jid) ?? this.tallies.getOrInsert(job.jid, newTally(job));
  }

  private entry(job: Job) {
    const { length } = this.ids;
    if (this.jobs.size >= this.jobsMax && !this.jobs.has(job.jid))
      this.jobs.delete(this.jobs.keys().next().value ?? "");
    return this.jobs.getOrInsertComputed(job.jid, () => ({
      job,
      deliveries: new Uint8ClampedArray(length),
      acknowledged: new Uint8Array(length),
    }));
  }
}
