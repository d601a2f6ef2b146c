import type { Caller } from "./caller.ts";

/** Each job runs for longer than the gap, so that some returns are always due. */
const JOB = { gapMs: 500, seconds: 1 };
const STOCK_WAIT_MS_MAX = 10_000;

export interface Published {
  jid: string;
  ids: readonly string[];
}

/**
 * Simulated minions get jobs at a steady pace, whether or not they answer. Stock ones get one job at a time, since each
 * costs them a process, and they would fall behind for good.
 */
export class SteadyJobs implements Disposable {
  private readonly attempts: Promise<Published | undefined>[] = [];
  private readonly timer: Timer;
  private stopped = false;

  constructor(
    private readonly caller: Caller,
    swarm: readonly string[],
    stock: readonly string[],
  ) {
    this.timer = setInterval(() => this.publish(swarm), JOB.gapMs);
    void this.keepBusy(stock);
  }

  async stop(): Promise<{ published: Published[]; refused: number }> {
    this[Symbol.dispose]();
    const published = (await Promise.all(this.attempts)).filter((job) => job !== undefined);
    return { published, refused: this.attempts.length - published.length };
  }

  [Symbol.dispose](): void {
    this.stopped = true;
    clearInterval(this.timer);
  }

  private publish(ids: readonly string[]): Promise<Published | undefined> {
    const attempt = this.caller.publish(ids, "test.sleep", [JOB.seconds]).then(
      (jid) => ({ jid, ids }),
      () => undefined,
    );
    this.attempts.push(attempt);
    return attempt;
  }

  /** It polls, since the bus has room for one wait for each job, and the trial's own comes later. */
  private async keepBusy(ids: readonly string[]): Promise<void> {
    while (!this.stopped) {
      const job = await this.publish(ids);
      const giveUpAt = performance.now() + (job ? STOCK_WAIT_MS_MAX : JOB.gapMs);
      const answered = (): boolean => job !== undefined && this.caller.bus.job(job.jid).ids.size === ids.length;
      while (!answered() && !this.stopped && performance.now() < giveUpAt) await Bun.sleep(50);
    }
  }
}
