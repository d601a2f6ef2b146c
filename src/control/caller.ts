/** Runs a job as a command does, through the control socket. */
import type { Io } from "../io/io.ts";
import { jidMaker } from "../jobs/jids.ts";
import type { JobSource } from "../jobs/job-source.ts";
import { type Timers, Wait } from "../jobs/wait.ts";
import { deliveryMs } from "../link/salt-protocol.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { EXPLAIN } from "./jobs/procedures.ts";
import { type ClientOptions, ControlClient } from "./socket/client.ts";

/** After the master is back, its minions and relays need this long to follow, and to send what they have kept. */
const RETURNING_MS = 30_000;

export type CallerSettings = Timers & { sock_dir: string };

export class Caller {
  readonly client: ControlClient;
  readonly newJid: () => string;
  private waiting: Wait | undefined;

  constructor(
    private readonly io: Pick<Io, "clock" | "network">,
    private readonly settings: CallerSettings,
    private readonly user: string,
    options: Omit<ClientOptions, "back"> = {},
  ) {
    this.newJid = jidMaker(io.clock);
    this.client = new ControlClient(io, settings.sock_dir, {
      ...options,
      back: () => this.waiting?.prolong(RETURNING_MS),
    });
  }

  /**
   * `load` is a packed map with `fun`, `arg`, `tgt` and `tgt_type`. With `ttl` the job is kept that many seconds for
   * peers that are away. Null means that no minion can match.
   */
  publish(load: Buffer, ttl?: number): Promise<string | null> {
    const { clock } = this.io;
    const { timeout, gather_job_timeout } = this.settings;
    const jid = this.newJid();
    const deadline = clock.steady() + (ttl === undefined ? deliveryMs(timeout) : ttl * 1000);
    const whole = new Fields(load, "a job").rewrite([], { user: pack(this.user) });
    const terms = { keep: ttl !== undefined, timeout_ms: timeout * 1000, gather_ms: gather_job_timeout * 1000 };
    return this.client.ask(() => ({
      cmd: "publish",
      jid,
      load: whole,
      within_ms: deadline - clock.steady(),
      sent_at: clock.now(),
      terms,
    }));
  }

  /** Call its `next` until it is `done`. */
  wait(jid: string): Wait {
    const source: JobSource = {
      follow: (jid, cursor, wait_ms) => this.client.ask(() => ({ cmd: "follow", jid, cursor, wait_ms })),
      explain: (query) => this.client.call(EXPLAIN, query),
    };
    this.waiting = new Wait(this.io.clock, this.settings, source, jid);
    return this.waiting;
  }

  close(): void {
    this.client.close();
  }
}
