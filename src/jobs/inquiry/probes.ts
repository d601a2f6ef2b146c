/** The small jobs with which a master asks minions about another. No master above hears of them, and no reader. */
import type { Keys } from "../../fleet/keys.ts";
import type { Context } from "../../flow/context.ts";
import { type Store, StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Forecaster } from "../forecaster.ts";
import { NO_ROOM } from "../from-above.ts";
import { toPublish } from "../job.ts";
import type { JobSource } from "../job-source.ts";
import { encodePlan, type Plan } from "../plan.ts";

/** A stock syndic takes any suffix for part of a jid. */
const SUFFIX = "_probe";
/** Up to this many are always named one by one. */
const LISTED_MAX = 200;

export const isProbe = (jid: string): boolean => jid.endsWith(SUFFIX);

export interface ProbeParts {
  store: Store;
  keys: Keys;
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
    const asked = new Set(minions);
    const plan = this.parts.forecaster.planOfProbe(asked);
    const [tgt, type] = this.suitsAll(plan) ? ["*", "glob"] : [minions, "list"];
    const load = new Fields(call, "a question").rewrite([], { tgt: pack(tgt), tgt_type: pack(type) });
    return this.gather(load, plan, withinMs, asked);
  }

  /** Resolves with those that say in time that they match the packed target. */
  async sweep(target: Buffer, withinMs: number): Promise<string[]> {
    const load = new Fields(target, "a target").rewrite([], { fun: pack("test.ping"), arg: pack([]) });
    return [...(await this.gather(load, this.parts.forecaster.planOfProbe(undefined), withinMs)).keys()];
  }

  /**
   * A list goes whole to every ZeroMQ subscriber: for 9,000 ids of 20 bytes, 1.7 GB in all. If most minions are asked,
   * it is cheaper that the rest answer too. Behind a relay there is no telling how many that would be.
   */
  private suitsAll({ minions, olderRelays, syndics }: Plan): boolean {
    const isMost = minions.length > LISTED_MAX && 2 * minions.length >= this.parts.keys.count;
    return isMost && olderRelays.length === 0 && !syndics;
  }

  private async gather(job: Buffer, plan: Plan, withinMs: number, asked?: Set<string>): Promise<Map<string, Fields>> {
    const { store, source, newJid } = this.parts;
    const { io, life } = this.context;
    const load = new Fields(new Fields(job, "a job").rewrite([], { user: pack(this.user) }), "a job");
    const deadline = io.clock.steady() + withinMs;
    const jid = newJid() + SUFFIX;
    const publish = { ...toPublish({ jid, load, deadline }), local: true, plan: encodePlan(plan) };
    const { outcome } = await store.addPublish(publish);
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
