import { sleep } from "../../../src/io/timing.ts";
import { absence } from "../../../src/jobs/absence.ts";
import { Batches, type BatchesParts } from "../../../src/jobs/batches/batches.ts";
import type { BatchRecord, Policy } from "../../../src/jobs/batches/shapes.ts";
import type { Job } from "../../../src/jobs/job.ts";
import { type Absence, encodeForecast } from "../../../src/link/forecast.ts";
import { type StoredRecord, type StoredReturn, StoreError } from "../../../src/store/store.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { settled } from "../../flow/manual-clock.ts";
import { rig } from "../../flow/rig.ts";

export const JID = "20260101000000000000";
const POLICY: Policy = { size: 2, wait: 0, failhard: false, timeout: 5, gather_job_timeout: 10 };
const TICK_MS = 250;

/** What outlasts a master: its records, one job's log, and minions that take a tick for that job. */
export class Site {
  readonly records = new Map<string, Map<string, Buffer>>();
  /** Each minion, as often as it was sent the job. */
  readonly runs: string[] = [];
  readonly away = new Set<string>();
  /** These are in no forecast, and never answer. */
  readonly keyless = new Set<string>();
  mostAtOnce = 0;
  writes = 0;
  /** What happens to the write of this number. A failure comes after the commit. */
  fault: { at: number; kind: "kill before" | "kill after" | "failure" } | undefined;
  private readonly log: (StoredReturn | Buffer)[] = [];
  private readonly slices = new Set<string>();
  private running: string[] = [];
  master = this.boot();

  start(members: string[], policy: Partial<Policy> = {}, jid = JID, job: object = {}): Promise<void> {
    const load = pack({ fun: "test.ping", arg: ["secret"], tgt: "*", ...job });
    const record: BatchRecord = { jid, load, policy: { ...POLICY, ...policy }, created: 0 };
    return this.master.batches.start(record, { members });
  }

  /** Starts a new master whenever the last is dead. */
  async pass(seconds: number): Promise<void> {
    for (let left = seconds * 1000; left > 0; left -= TICK_MS) {
      await settled();
      for (const minion of this.running.splice(0)) this.log.push({ minion, body: pack({ retcode: 0 }) });
      if (this.master.dead) await this.restart();
      else this.master.clock.pass(TICK_MS);
    }
    await settled();
  }

  async restart(): Promise<void> {
    const elapsedMs = this.master.clock.now() - rig().clock.now();
    this.master = this.boot(elapsedMs);
    await this.master.batches.resume();
  }

  async standing(jid = JID) {
    const { batches } = this.master;
    return batches.running.get(jid)?.window.standing ?? (await batches.find(jid))?.final;
  }

  private boot(elapsedMs = 0) {
    const { context, clock } = rig();
    clock.pass(elapsedMs);
    const write = async <Result>(commit: () => Result): Promise<Result> => {
      const kind = ++this.writes === this.fault?.at ? this.fault.kind : undefined;
      const result = kind === "kill before" ? undefined : commit();
      if (kind === "failure") throw new StoreError("the disk failed");
      if (kind === undefined) return result as Result;
      master.dead = true;
      return new Promise(() => {});
    };
    const kept = (kind: string) => this.records.getOrInsertComputed(kind, () => new Map());
    const after = (kind: string, name: string): StoredRecord[] => [...kept(kind)].filter(([each]) => each > name);
    const parts = {
      store: {
        putRecords: (kind: string, records: [string, Buffer | null][]) =>
          write(() => records.map(([name, value]) => (value ? kept(kind).set(name, value) : kept(kind).delete(name)))),
        removeRecords: async (kind: string) => this.records.delete(kind),
        recordsAfter: async (kind: string, name: string) => after(kind, name),
        records: async (kind: string, [name]: string[]) => ({
          records: after(kind, "").filter(([each]) => each === name),
        }),
      },
      publisher: { publish: (job: Job) => write(() => this.publish(job)) },
      source: {
        follow: async (_jid: string, cursor: number, waitMs: number, signal: AbortSignal) => {
          if (cursor === this.log.length && waitMs > 0) await sleep(clock, Math.min(waitMs, TICK_MS), signal);
          const news = this.log.slice(cursor);
          const returns = news.filter((each) => !Buffer.isBuffer(each));
          return { returns, forecasts: news.filter(Buffer.isBuffer), cursor: this.log.length, more: false };
        },
      },
      bus: { readerCount: 0 },
      keys: { has: () => true },
      presence: { warming: false, ofMinion: (id: string) => ({ state: this.away.has(id) ? "down" : "up" }) },
      subtree: { branches: () => new Map() },
    } as unknown as BatchesParts;
    const observer = { changed() {}, ended: async () => {}, forgotten: async () => {} };
    const batches = new Batches(context, { syndic_wait: 5, keep_jobs_seconds: 600 }, parts, observer);
    const master = { batches, clock, dead: false };
    return master;
  }

  private publish({ jid, load }: Job) {
    const slice = load.value("tgt") as string[];
    if (!this.slices.has(`${slice}`)) {
      const minions = slice.filter((id) => !this.keyless.has(id));
      const absent = minions.filter((id) => this.away.has(id)).map((id): [string, Absence] => [id, absence("away")]);
      this.log.push(encodeForecast({ relay: "", target: `${slice}`, minions, absent }));
      const reached = minions.filter((id) => !this.away.has(id));
      this.runs.push(...reached);
      this.running = [...this.running, ...reached];
      this.mostAtOnce = Math.max(this.mostAtOnce, this.running.length);
    }
    this.slices.add(`${slice}`);
    return { outcome: "published", jid };
  }
}
