/** Carries things to one of Salt's returners, and counts what comes of it. */
import { z } from "zod";
import type { Context } from "../../../flow/context.ts";
import { messageOf } from "../../../observe/message.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import { type Bridge, BridgeBusy, BridgeStopped, TaskError } from "../bridge.ts";

/** The tasks of salt/bridge/tasks/returners.py. */
export type Kind = "events" | "jobs" | "returns";

const Receipt = z.object({
  /** Counts from the first item. */
  done: z.number(),
  /** Of those, the ones that the backend took just now. */
  written: z.number(),
  /** Of those, the ones that Salt cannot unpack. */
  refused: z.array(z.string()),
  failure: z.string().nullable(),
  /** Whether the failure came before the backend could see the next item. */
  unreached: z.boolean(),
});
export type Receipt = z.infer<typeof Receipt>;

function receiptFor(error: unknown): Receipt {
  const unreached = [TaskError, BridgeBusy, BridgeStopped].some((type) => error instanceof type);
  return { done: 0, written: 0, refused: [], failure: messageOf(error), unreached };
}

export class Courier {
  readonly figures = { delivered: 0, refused: 0, failure: null as string | null };
  /** By kind, since each may have a table of its own. */
  readonly written: Record<Kind, number> = { events: 0, jobs: 0, returns: 0 };

  constructor(
    private readonly context: Context,
    private readonly bridge: Bridge,
    readonly returner: string,
  ) {}

  /** One try, which never throws. */
  async attempt(kind: Kind, items: Buffer[], options: Record<string, unknown> = {}): Promise<Receipt> {
    const { returner, figures } = this;
    const receipt = await this.bridge
      .ask(`returners.${kind}`, pack({ returner, items, ...options }), { once: true })
      .then((reply) => Receipt.parse(unpack(reply)))
      .catch(receiptFor);
    const { done, written, refused, failure: cause } = receipt;
    this.written[kind] += written;
    figures.delivered += done - refused.length;
    for (const each of refused) this.passOver(each);
    figures.failure = cause;
    if (cause !== null) this.context.warnings.add("a returner failed, and will be tried again", { returner, cause });
    return receipt;
  }

  passOver(cause: string): void {
    this.figures.refused++;
    this.figures.failure = null;
    this.context.warnings.add("passed over what a returner could not take", { returner: this.returner, cause });
  }
}
