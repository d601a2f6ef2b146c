/** The small jobs with which a master asks minions about another. No master above hears of them, and no reader. */
import type { Context } from "../../flow/context.ts";
import { type Store, StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Forecaster } from "../forecaster.ts";
import { NO_ROOM } from "../from-above.ts";
import { toPublish } from "../job.ts";
import type { JobSource } from "../job-source.ts";
import { encodePlan } from "../plan.ts";

/** A stock syndic takes any suffix for part of a jid. */
const SUFFIX = "_probe";

export const isProbe = (jid: string): boolean => jid.endsWith(SUFFIX);

export interface ProbeParts {
  store: Store;
  forecaster: Forecaster;
  source: JobSource;
  newJid(): string;
}

export class Probes {
  constructor(
    private readonly context: Context,
    private readonly user: string,
    private readonly parts: ProbeParts,
  ) {}

  /** `call` is a packed `fun` and `arg`. Resolves, once all have answered or the time is up, with the returns that came. */
  async ask(minions: string[], call: Buffer, withinMs: number): Promise<Map<string, Fields>> {
    if (minions.length === 0) return new Map();
    const load = new Fields(call, "a question").rewrite([], { tgt: pack(minions), tgt_type: pack("list") });
    return this.gather(load, withinMs, new Set(minions));
  }

  /** Resolves with those that say in time that they match the packed target. */
  async sweep(target: Buffer, withinMs: number): Promise<string[]> {
    const load = new Fields(target, "a target").rewrite([], { fun: pack("test.ping"), arg: pack([]) });
    return [...(await this.gather(load, withinMs)).keys()];
  }

  private async gather(job: Buffer, withinMs: number, asked?: Set<string>): Promise<Map<string, Fields>> {
    const { store, forecaster, source, newJid } = this.parts;
    const { io, life } = this.context;
    const load = new Fields(new Fields(job, "a job").rewrite([], { user: pack(this.user) }), "a job");
    const deadline = io.clock.steady() + withinMs;
    const jid = newJid() + SUFFIX;
    const plan = encodePlan(forecaster.planOfProbe(asked));
    const { outcome } = await store.addPublish({ ...toPublish({ jid, load, deadline }), local: true, plan });
    if (outcome === "full") throw new StoreError(NO_ROOM);

    const answers = new Map<string, Fields>();
    for (let cursor = 0, more = true; answers.size !== asked?.size && !life.stopping; ) {
      const waitMs = Math.max(0, deadline - io.clock.steady());
      if (waitMs === 0 && !more) break;
      const progress = await source.follow(jid, cursor, waitMs);
      if (!progress) break;
      for (const { minion, body } of progress.returns) {
        if (asked?.has(minion) ?? true) answers.set(minion, new Fields(body, "a return"));
      }
      ({ cursor, more } = progress);
    }
    return answers;
  }
}
