/** Carries things to one of Salt's returners, in order, and tries again for as long as its backend is down. */
import { z } from "zod";
import type { Context } from "../../../flow/context.ts";
import { sleep } from "../../../io/timing.ts";
import { messageOf } from "../../../observe/message.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import { backoffMs } from "../backoff.ts";
import type { Bridge } from "../bridge.ts";

const BACKOFF_MS_MAX = 30_000;

/** `done` counts from the first item, and includes the `refused`, which the returner will never take. */
const Receipt = z.object({ done: z.number(), refused: z.array(z.string()), failure: z.string().nullable() });
type Receipt = z.infer<typeof Receipt>;

export class Courier {
  readonly figures = { delivered: 0, refused: 0, failure: null as string | null };
  private failuresInARow = 0;
  private readonly stopping = new AbortController();

  constructor(
    private readonly context: Context,
    private readonly bridge: Bridge,
    readonly returner: string,
  ) {
    context.life.whenStopping(() => this.stopping.abort());
  }

  /** Resolves with how many are dealt with, which is all of them unless the daemon is stopping. */
  async deliver(task: string, items: Buffer[], options: Record<string, unknown> = {}): Promise<number> {
    let done = 0;
    while (done < items.length && (await this.mayTry())) {
      done += await this.attempt(task, items.slice(done), options);
      if (this.context.life.stopping) break;
    }
    return done;
  }

  /** Waits while the backend is failing. A daemon that is stopping gives such a one no further try. */
  async mayTry(): Promise<boolean> {
    const { io, life } = this.context;
    if (this.failuresInARow === 0) return true;
    await sleep(io.clock, backoffMs(io.random, this.failuresInARow, BACKOFF_MS_MAX), this.stopping.signal);
    return !life.stopping;
  }

  /** One try, which never throws. */
  async attempt(task: string, items: Buffer[], options: Record<string, unknown> = {}): Promise<number> {
    const { returner, figures } = this;
    const { warnings } = this.context;
    const args = pack({ returner, items, ...options });
    const { done, refused, failure } = await this.bridge
      .ask(`returners.${task}`, args, { once: true })
      .then((reply) => Receipt.parse(unpack(reply)))
      .catch((error): Receipt => ({ done: 0, refused: [], failure: messageOf(error) }));
    figures.delivered += done - refused.length;
    figures.refused += refused.length;
    figures.failure = failure;
    this.failuresInARow = failure === null ? 0 : this.failuresInARow + 1;
    for (const cause of refused) warnings.add("passed over what a returner could not take", { returner, cause });
    if (failure !== null) warnings.add("a returner failed, and will be tried again", { returner, cause: failure });
    return done;
  }
}
