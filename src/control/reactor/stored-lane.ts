/**
 * A rule's way to jobs and returns. What it has decided goes to disk before it acts, with the place in the log that it
 * has reached. So after a crash no event is taken twice, a job is published under the same jid, and a runner, which is
 * not safe to repeat, is reported.
 */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { JobEvent } from "../../jobs/job-follower.ts";
import type { Store } from "../../store/store.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { DECISIONS } from "./places.ts";
import type { Decided, Reactions } from "./reactions.ts";

const VERSION = 1;

const named = { id: z.string(), fun: z.string(), jid: z.string() };
const Job = z.object({ ...named, form: z.literal("local"), load: z.instanceof(Buffer), timeout: z.number().nullish() });
const Decision = z.object({
  version: z.literal(VERSION),
  seq: z.number(),
  tag: z.string(),
  /** Empty once all of them have been started. */
  actions: z.array(z.union([Job, z.object({ ...named, form: z.enum(["runner", "wheel"]) })])),
});
type Decision = z.infer<typeof Decision>;

export function decisionIn(record: Buffer): Decision {
  const { data } = Decision.safeParse(unpack(record));
  if (!data) throw new Error(`the store's ${DECISIONS} are from a newer Brine`);
  return data;
}

export class StoredLane {
  constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly name: string,
    private readonly reactions: Reactions,
    private last: Decision | undefined,
  ) {}

  /** Finishes what the last daemon had decided. */
  async recover(): Promise<void> {
    if (!this.last?.actions.length) return;
    const { tag, actions } = this.last;
    const jobs: Decided[] = [];
    for (const action of actions) {
      const { id, fun, jid } = action;
      if (action.form === "local") jobs.push({ ...action, timeout: action.timeout ?? undefined });
      else this.reactions.fail({ tag, id, fun, jid }, "the master died as it began, so it may not have run");
    }
    await this.reactions.act(tag, jobs);
    await this.save({ ...this.last, actions: [] });
  }

  /** False if it has left the event for the next daemon. */
  async take(event: JobEvent, files: string[]): Promise<boolean> {
    const { reactions, context } = this;
    const { seq, tag } = event;
    if (seq <= (this.last?.seq ?? 0)) return true;
    const decided = await reactions.decide(event, files);
    if (reactions.ended || context.life.stopping) return false;
    if (decided.length === 0) return true;
    const actions = Decision.shape.actions.parse(decided);
    await this.save({ version: VERSION, seq, tag, actions });
    await reactions.act(tag, decided);
    await this.save({ version: VERSION, seq, tag, actions: [] });
    return true;
  }

  private async save(decision: Decision): Promise<void> {
    // What has been done counts at once. What is only decided counts once it is safe.
    if (decision.actions.length === 0) this.last = decision;
    await this.store.putRecords(DECISIONS, [[this.name, pack(decision)]]);
  }
}
