import type { Clock } from "../io/io.ts";
import { every, sleep } from "../io/timing.ts";
import { messageOf } from "../observe/message.ts";
import type { Warnings } from "../observe/warnings.ts";
import { Pump } from "./pump.ts";

const DRAIN_MS_MAX = 5000;
const DRAIN_POLL_MS = 10;
/** Peers are waiting. */
const HANDOVER_POLL_MS = 1;

/** A daemon stops in three steps: it takes no new work, finishes what it has, and lets go. Parts say how here. */
export class Life {
  stopping = false;
  /** Whether this stop is a restart in place. It is set together with `stopping`. */
  restarting = false;
  private readonly ending = new AbortController();
  /** Aborts after the last cleanup, so that no wait outlives the daemon. */
  readonly stopped = this.ending.signal;
  private readonly refusals: (() => void)[] = [];
  private readonly idleChecks: (() => boolean)[] = [];
  private readonly cleanups: (() => unknown)[] = [];

  constructor(
    private readonly clock: Clock,
    private readonly warnings: Warnings,
  ) {}

  whenStopping(refuseNewWork: () => void): void {
    this.refusals.push(refuseNewWork);
  }

  drainUntil(idle: () => boolean): void {
    this.idleChecks.push(idle);
  }

  /** The last to be added runs first, and a promise is waited for. */
  whenStopped(cleanUp: () => unknown): void {
    this.cleanups.push(cleanUp);
  }

  every(ms: number, run: () => void): void {
    this.whenStopped(every(this.clock, ms, run));
  }

  /** A pump that lasts as long as the daemon. `what` names its work in warnings. */
  pump(what: string, step: () => Promise<boolean>): Pump {
    const pump = this.passingPump(what, step);
    this.whenStopped(() => pump.stop());
    return pump;
  }

  /** A pump that its owner must stop. */
  passingPump(what: string, step: () => Promise<boolean>): Pump {
    const message = `${what} failed, and will be tried again`;
    return new Pump(this.clock, step, (error) => this.warnings.add(message, { cause: messageOf(error) }));
  }

  async end(): Promise<void> {
    await this.drain(() => {});
    await this.cleanUp();
  }

  /** Ends for a restart in place. `save` is called in the very turn in which all parts are found idle. */
  async handOver<Saved>(save: () => Saved): Promise<Saved> {
    this.restarting = true;
    try {
      return await this.drain(save);
    } finally {
      await this.cleanUp();
    }
  }

  private async drain<Result>(drained: () => Result): Promise<Result> {
    this.stopping = true;
    for (const refuse of this.refusals.splice(0)) refuse();
    const limit = this.clock.steady() + DRAIN_MS_MAX;
    while (!this.idleChecks.every((idle) => idle()) && this.clock.steady() < limit) {
      await sleep(this.clock, this.restarting ? HANDOVER_POLL_MS : DRAIN_POLL_MS);
    }
    return drained();
  }

  private async cleanUp(): Promise<void> {
    for (const cleanUp of this.cleanups.splice(0).reverse()) {
      try {
        await cleanUp();
      } catch (error) {
        this.warnings.add("could not clean up while stopping", { cause: messageOf(error) });
      }
    }
    this.ending.abort();
  }
}
