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

  /** `handOver` makes it a restart. It is called in the very turn in which all parts are found idle. */
  async end(handOver?: () => void): Promise<void> {
    this.stopping = true;
    this.restarting = handOver !== undefined;
    for (const refuse of this.refusals.splice(0)) refuse();
    const limit = this.clock.steady() + DRAIN_MS_MAX;
    while (!this.idleChecks.every((idle) => idle()) && this.clock.steady() < limit) {
      await sleep(this.clock, handOver ? HANDOVER_POLL_MS : DRAIN_POLL_MS);
    }
    for (const cleanUp of [...this.cleanups.splice(0), handOver].reverse()) {
      try {
        await cleanUp?.();
      } catch (error) {
        this.warnings.add("could not clean up while stopping", { cause: messageOf(error) });
      }
    }
    this.ending.abort();
  }
}
