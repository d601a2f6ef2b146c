/** Keeps one of Salt's engines running, in a process of its own. */
import type { Engine } from "../../config/site/bridge.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import { backoffMs } from "./backoff.ts";
import type { Bridge } from "./bridge.ts";
import { resultOf, type Worker } from "./worker.ts";

const BACKOFF_MS_MAX = 60_000;
/** Loading Salt takes a second of processor time, so even the first wait is about that long. */
const FIRST_FAILURES = 3;
/** An engine that has run for this long had not failed to start. */
const SETTLED_MS = 60_000;

export class EngineKeeper {
  private worker: Worker | undefined;
  private restarts = 0;
  private lastEnd: string | null = null;

  constructor(
    private readonly context: Context,
    private readonly bridge: Bridge,
    private readonly engine: Engine,
  ) {
    bridge.need("engines");
  }

  get status(): object {
    const pid = this.worker?.child.pid ?? null;
    return { name: this.engine.name, pid, restarts: this.restarts, last_end: this.lastEnd };
  }

  /** Resolves when the daemon stops. */
  async keep(): Promise<void> {
    const { io, life, warnings } = this.context;
    // At once, so that it starts no more jobs, and cleans up while the daemon drains.
    life.whenStopping(() => void this.worker?.end());
    for (let failures = FIRST_FAILURES; !life.stopping; failures++) {
      const startedAt = io.clock.steady();
      this.lastEnd = await this.runOnce().then(() => "it returned", messageOf);
      if (life.stopping) return;
      warnings.add("an engine ended, and will be started again", { engine: this.engine.name, cause: this.lastEnd });
      if (io.clock.steady() - startedAt > SETTLED_MS) failures = FIRST_FAILURES;
      await sleep(io.clock, backoffMs(io.random, failures, BACKOFF_MS_MAX), life.stopped);
      this.restarts++;
    }
  }

  private async runOnce(): Promise<void> {
    const worker = this.bridge.startWorker();
    this.worker = worker;
    try {
      resultOf(await worker.call("engines.run", pack(this.engine)));
    } finally {
      await worker.end();
      this.worker = undefined;
    }
  }
}
