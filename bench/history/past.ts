/** Gives a host that has not started a past of jobs and returns, through the store's own calls and a clock set back. */
import { system } from "../../src/io/system.ts";
import { jidMaker } from "../../src/jobs/jids.ts";
import { toPublish } from "../../src/jobs/job.ts";
import { encodeForecast } from "../../src/link/forecast.ts";
import { Warnings } from "../../src/observe/warnings.ts";
import { openSqliteStore, startStoreThread } from "../../src/store/sqlite/open.ts";
import type { Store } from "../../src/store/store.ts";
import { formatStamp } from "../../src/wire/events.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { RecordedLog } from "../../test/observe/recorded-log.ts";
import { Prng } from "../../test/sim/world/prng.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import { storeFileOf } from "../audit.ts";

const LOAD = new Fields(pack({ fun: "test.ping", arg: [], tgt: "past-*", user: "root" }), "a job");
const JOB_TIMEOUT_MS = 5000;
/** Jobs that are this close in age share a commit. */
const COMMIT_MS = 500;

export interface PastShape {
  jobs: number;
  returnsPerJob: number;
  returnsPerSecond: number;
}

export class Past {
  /** The oldest first. */
  readonly jids: string[];
  /** Over all hosts. */
  written = 0;
  private readonly gapMs: number;
  private readonly beganAt: number;
  /** In the order in which they answer, which is not that of their ids. */
  private readonly minions: string[];

  constructor(readonly shape: PastShape) {
    this.gapMs = (1000 * shape.returnsPerJob) / shape.returnsPerSecond;
    this.beganAt = Date.now() - shape.jobs * this.gapMs;
    let job = 0;
    const newJid = jidMaker({ ...system.clock, now: () => this.timeOf(job++) });
    this.jids = Array.from({ length: shape.jobs }, newJid);
    const random = new Prng(1);
    const ids = Array.from({ length: shape.returnsPerJob }, (_, index) => `past-${index}`);
    this.minions = ids
      .map((id) => [random.integer(0, 1e9), id] as const)
      .sort(([a], [b]) => a - b)
      .map(([, id]) => id);
  }

  /** As `keep_jobs_seconds`, this makes the jobs age out from now on, as fast as they came. */
  get ageSeconds(): number {
    return Math.ceil((Date.now() - this.beganAt) / 1000);
  }

  async writeTo(host: MasterHost): Promise<void> {
    let now = this.beganAt;
    const clock = { ...system.clock, steady: () => now };
    const log = new RecordedLog();
    const context = { io: { ...system, clock }, log, warnings: new Warnings(log, clock) };
    const limits = { bytesMax: Number.MAX_SAFE_INTEGER, outboxBytesMax: 0, keepMs: 0 };
    const settings = { path: storeFileOf(host), upstreams: [], keepDelivered: true, ...limits };
    const store = await openSqliteStore(context, settings, startStoreThread);
    const jobsPerCommit = Math.max(1, Math.floor(COMMIT_MS / this.gapMs));
    try {
      for (let first = 0; first < this.jids.length; first += jobsPerCommit) {
        now = this.timeOf(first);
        await Promise.all(this.jids.slice(first, first + jobsPerCommit).map((jid) => this.writeJob(store, jid, now)));
      }
    } finally {
      await store.close();
    }
  }

  private timeOf(job: number): number {
    return Math.floor(this.beganAt + job * this.gapMs);
  }

  private async writeJob(store: Store, jid: string, now: number): Promise<void> {
    const { minions } = this;
    const publish = toPublish({ jid, load: LOAD, deadline: now + JOB_TIMEOUT_MS });
    const forecast = encodeForecast({ relay: "", minions, target: publish.target });
    const call = { fun: "test.ping", fun_args: [], user: "root", _stamp: formatStamp(now), ts: Math.floor(now / 1000) };
    const body = pack({ return: true, retcode: 0, success: true, ...call });
    const [, outcomes] = await Promise.all([
      store.addPublish({ ...publish, forecast }),
      store.addReturns(minions.map((minion) => ({ jid, minion, body }))),
    ]);
    if (outcomes.some((outcome) => outcome !== "stored")) throw new Error(`The store did not take job ${jid}`);
    this.written += outcomes.length;
  }
}
