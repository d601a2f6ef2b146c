/** Drives one batch. Each step is on disk before anything follows from it, so a restart goes on from the journal. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { sleep } from "../../io/timing.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { NO_ROOM } from "../from-above.ts";
import type { JobSource } from "../job-source.ts";
import type { Publisher } from "../publisher.ts";
import type { Journal } from "./journal.ts";
import type { LocatorParts } from "./locator.ts";
import { Lookout } from "./lookout.ts";
import { Queue } from "./queue.ts";
import type { BatchRecord, Step } from "./shapes.ts";
import { Window } from "./window.ts";

/** After a restart, minions and relays need this long to follow. */
const RETURNING_MS = 30_000;
/** How often members that are away are looked for while slots are free. */
const AWAY_POLL_MS = 250;

export interface BatchParts extends LocatorParts {
  journal: Journal;
  publisher: Publisher;
  source: JobSource;
  stepped(batch: Batch, step: Step): void;
  ended(batch: Batch): Promise<void>;
}

export class Batch {
  readonly window: Window;
  private stepCount = 0;
  /** A step that the store has yet to take. A write that failed may have committed, so no other can replace it. */
  private unsaved: Step | undefined;
  private haltWanted: string | undefined;
  private changed = new AbortController();
  private readonly lookout: Lookout;
  private readonly queue: Queue;
  private readonly driving: Pump;

  constructor(
    private readonly context: Context,
    { syndic_wait }: Pick<MasterSettings, "syndic_wait">,
    private readonly parts: BatchParts,
    readonly record: BatchRecord,
    resumed: boolean,
  ) {
    const { clock } = context.io;
    const heldUntil = clock.steady() + (resumed ? RETURNING_MS : 0);
    const timers = { ...record.policy, syndic_wait };
    this.window = new Window(record.policy);
    this.lookout = new Lookout(clock, timers, parts.source, record.jid, this.window, heldUntil);
    this.queue = new Queue(clock, parts, this.window.pending, { ms: this.patienceSeconds * 1000, until: heldUntil });
    this.driving = context.life.passingPump("driving a batch", () => this.advance());
  }

  get idle(): boolean {
    return this.driving.idle;
  }

  /** Reads the journal. Call it once, before `drive`. */
  async recall(): Promise<void> {
    this.stepCount = await this.parts.journal.replay(this.record.jid, this.window);
  }

  drive(): void {
    this.driving.wake();
  }

  /** For a daemon that stops. A step that has begun is finished. */
  suspend(): void {
    this.driving.stop();
    this.lookout.interrupt();
  }

  /** Resolves, once it is on disk that no more slices go out, with whether that is this call's doing. */
  async halt(reason: string): Promise<boolean> {
    const { window } = this;
    const first = this.haltWanted === undefined && window.haltedFor === undefined;
    this.haltWanted ??= reason;
    this.lookout.interrupt();
    while (window.haltedFor === undefined && !window.ended) await this.nextStep(this.stepCount, RETURNING_MS);
    return first && window.haltedFor === reason;
  }

  /** Waits up to `waitMs` for the journal to hold more than `count` steps. */
  async nextStep(count: number, waitMs: number): Promise<void> {
    const { io, life } = this.context;
    if (life.stopped.aborted) throw new Error("the master has stopped");
    if (this.stepCount <= count) await sleep(io.clock, waitMs, AbortSignal.any([this.changed.signal, life.stopped]));
  }

  private get patienceSeconds(): number {
    return this.record.policy.timeout + this.record.policy.gather_job_timeout;
  }

  private async advance(): Promise<boolean> {
    const { window, queue, haltWanted } = this;
    if (this.unsaved) await this.take(this.unsaved);
    if (window.ended) return this.parts.ended(this).then(() => false);

    if (haltWanted !== undefined && window.haltedFor === undefined) await this.take({ halted: haltWanted });
    else if (window.unsent) await (queue.isReady(window.unsent) ? this.send(window.unsent) : this.watch(AWAY_POLL_MS));
    else if (window.drained) await this.take({ ended: true });
    else await this.fillSlots();
    return true;
  }

  private async fillSlots(): Promise<void> {
    const { window } = this;
    const now = this.context.io.clock.steady();
    const wanted = Math.min(window.freeSlots(now), window.pending.size);
    const slice = this.lookout.caughtUp ? this.queue.next(wanted) : [];
    if (slice.length === 0) return this.watch(wanted > 0 ? AWAY_POLL_MS : window.restsUntil - now);
    await this.take({ slice });
    await this.send(slice);
  }

  private async watch(waitMs: number): Promise<void> {
    const { returned, absent, bad } = await this.lookout.look(waitMs);
    if (returned.length + absent.length === 0) return;
    const halts = bad && this.record.policy.failhard && this.window.haltedFor === undefined;
    await this.take({ returned, absent, ...(halts && { halted: "failhard" }) });
  }

  /** The same list under the same jid is a repeat, which reaches no minion twice. */
  private async send(slice: string[]): Promise<void> {
    const { io, life } = this.context;
    const { jid, load, policy } = this.record;
    if (life.stopping) return;
    if (this.window.haltedFor !== undefined) return this.take({ sent: true });
    try {
      const published = await this.parts.publisher.publish({
        jid,
        load: new Fields(new Fields(load, "a job").rewrite([], { tgt: pack(slice), tgt_type: pack("list") }), "a job"),
        // No member is given up sooner, and a slice that a restart caught on its way still arrives.
        deadline: io.clock.steady() + deliveryMs(this.patienceSeconds),
        terms: { timeout_ms: policy.timeout * 1000, gather_ms: policy.gather_job_timeout * 1000 },
      });
      if (published.outcome === "full") throw new Error(NO_ROOM);
      if (published.outcome === "published" && published.jid !== jid) throw new PeerError("another job took its jid");
    } catch (error) {
      if (!(error instanceof PeerError)) throw error;
      return this.take({ halted: `refused: ${error.message}`, sent: true });
    }
    await this.take({ sent: true });
  }

  private async take(change: Omit<Step, "at">): Promise<void> {
    const step = { at: this.context.io.clock.steady(), ...change };
    this.unsaved = step;
    await this.parts.journal.write(this.record.jid, this.stepCount + 1, step);
    this.unsaved = undefined;
    this.stepCount++;
    this.window.apply(step);
    this.changed.abort();
    this.changed = new AbortController();
    this.parts.stepped(this, step);
  }
}
