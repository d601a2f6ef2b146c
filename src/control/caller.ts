/** Runs a job as a command does: it ends on the last expected return, and asks those that are late if they are busy. */
import type { MasterSettings } from "../config/settings.ts";
import type { Io } from "../io/io.ts";
import { sleep } from "../io/timing.ts";
import { jidMaker } from "../jobs/jids.ts";
import { Tally } from "../jobs/tally.ts";
import type { Progress, StoredReturn } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { type ClientEvents, ControlClient } from "./socket/client.ts";

/** After the master is back, its minions and relays need this long to follow, and to send what they have kept. */
const RETURNING_MS = 30_000;
const POLL_MS_MAX = 10_000;
const PROBE_PAUSE_MS_MIN = 1000;

export type CallerSettings = Pick<MasterSettings, "sock_dir" | "timeout" | "gather_job_timeout" | "syndic_wait">;

export class Caller {
  private readonly client: ControlClient;
  private readonly newJid: () => string;
  private giveUpAt = 0;

  constructor(
    private readonly io: Pick<Io, "clock" | "network">,
    private readonly settings: CallerSettings,
    private readonly user: string,
    away: NonNullable<ClientEvents["away"]> = () => {},
  ) {
    this.newJid = jidMaker(io.clock);
    this.client = new ControlClient(io, settings.sock_dir, { away, back: () => this.waitAnother(RETURNING_MS) });
  }

  /** `load` is a packed map with `fun`, `arg`, `tgt` and `tgt_type`. Null means that no minion can match. */
  publish(load: Buffer, withinSeconds: number, client = this.client): Promise<string | null> {
    const { clock } = this.io;
    const jid = this.newJid();
    const deadline = clock.steady() + withinSeconds * 1000;
    const whole = new Fields(load, "a job").rewrite([], { user: pack(this.user) });
    return client.ask(() => ({
      cmd: "publish",
      jid,
      load: whole,
      within_ms: deadline - clock.steady(),
      sent_at: clock.now(),
    }));
  }

  /** Resolves with who has and has not answered. */
  async wait(jid: string, returned: (entry: StoredReturn) => void): Promise<Tally> {
    const { clock } = this.io;
    const { timeout, gather_job_timeout, syndic_wait } = this.settings;
    const startedAt = clock.steady();
    const tally = new Tally();
    const ended = new AbortController();
    this.waitAnother((timeout + gather_job_timeout) * 1000);
    const probing = this.probeWhileWaiting(jid, tally, ended.signal).catch(() => {});

    const endAt = (): number => {
      if (!tally.complete) return this.giveUpAt;
      if (!tally.open) return startedAt;
      // A stock relay whose minions do not match says nothing at all.
      return startedAt + 1000 * (tally.returned.size > 0 ? syndic_wait : Math.max(syndic_wait, timeout));
    };
    try {
      await this.follow(this.client, jid, endAt, (progress) => {
        tally.add(progress);
        for (const entry of progress.returns) returned(entry);
      });
      return tally;
    } finally {
      ended.abort();
      await probing;
    }
  }

  close(): void {
    this.client.close();
  }

  private waitAnother(ms: number): void {
    this.giveUpAt = Math.max(this.giveUpAt, this.io.clock.steady() + ms);
  }

  private async follow(client: ControlClient, jid: string, endAt: () => number, take: (progress: Progress) => void) {
    const msLeft = (): number => endAt() - this.io.clock.steady();
    for (let cursor = 0; ; ) {
      const wait_ms = Math.min(Math.max(0, msLeft()), POLL_MS_MAX);
      const progress = await client.ask(() => ({ cmd: "follow", jid, cursor, wait_ms }));
      if (!progress) throw new Error(`job ${jid} is no longer in the master's store`);
      take(progress);
      cursor = progress.cursor;
      if (!progress.more && msLeft() <= 0) return;
    }
  }

  private async probeWhileWaiting(jid: string, tally: Tally, signal: AbortSignal): Promise<void> {
    const { timeout, gather_job_timeout, sock_dir } = this.settings;
    const pauseMs = Math.max(timeout * 1000, PROBE_PAUSE_MS_MIN);
    for (await sleep(this.io.clock, pauseMs, signal); !signal.aborted; await sleep(this.io.clock, pauseMs, signal)) {
      const client = new ControlClient(this.io, sock_dir);
      const close = (): void => client.close();
      signal.addEventListener("abort", close);
      // If the master is away, the wait itself notices, and is prolonged.
      const running = await this.isRunning(client, jid, tally.silent).catch(() => false);
      signal.removeEventListener("abort", close);
      close();
      if (running) this.waitAnother(pauseMs + gather_job_timeout * 1000);
    }
  }

  private async isRunning(client: ControlClient, jid: string, minions: string[]): Promise<boolean> {
    const { gather_job_timeout } = this.settings;
    const load = pack({ fun: "saltutil.find_job", arg: [jid], tgt: minions, tgt_type: "list" });
    const probe = minions.length > 0 && (await this.publish(load, gather_job_timeout, client));
    if (!probe) return false;
    const endAt = this.io.clock.steady() + gather_job_timeout * 1000;
    let running = false;
    const take = ({ returns }: Progress): void => {
      running ||= returns.some(({ body }) => new Fields(body, "a return").fields("return")?.has("jid"));
    };
    await this.follow(client, probe, () => (running ? 0 : endAt), take);
    return running;
  }
}
