/** What a wait needs from a master. A command has it through the control socket. */
import { z } from "zod";
import { targetOf } from "../fleet/targets/target.ts";
import type { Questions } from "../fleet/tree/questions.ts";
import type { Context } from "../flow/context.ts";
import type { Progress, Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { procedure, serve } from "../wire/procedure.ts";
import { type BranchParts, matchBranch } from "./branches.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };
const OWES = procedure("jobs.owes", z.string(), z.boolean());
const OWES_MS_MAX = 3000;

export const Explanation = z.object({
  /** Whether it is a relay below this master. */
  below: z.boolean(),
  /** When the way to it broke, if that is known. */
  since: z.number().nullable(),
  /** The job's minions behind it, as it last reported them, and whether there can be no more. */
  minions: z.array(z.string()),
  whole: z.boolean(),
  /** Whether a relay on the way says that it has more of the job to send. */
  owed: z.boolean(),
});
export type Explanation = z.infer<typeof Explanation>;

export const Query = z.object({
  jid: z.string(),
  relay: z.string(),
  /** The digests of the targets in question, if not the job's first. */
  targets: z.array(z.string()).max(10_000).optional(),
  /** Whether to find out what is `owed`, which takes a question to each relay on the way. */
  ask: z.boolean().optional(),
});
export type Query = z.infer<typeof Query>;

export interface JobSource {
  /** Waits up to `waitMs` for something after `cursor`. Null for a job that is not in the store. */
  follow(jid: string, cursor: number, waitMs: number, signal?: AbortSignal): Promise<Progress | null>;
  /** For a relay that has gone silent. */
  explain(query: Query): Promise<Explanation>;
}

export function jobSource(
  { io, life }: Context,
  parts: BranchParts & { store: Store; questions: Questions; relayId: string | undefined },
): JobSource {
  const { store, subtree, matcher, questions, relayId } = parts;
  questions.answer(serve(OWES, (jid) => store.owes(jid)));

  /** The deepest is asked first, since what it has sent is then with the next. */
  async function isOwed(jid: string, path: readonly string[]): Promise<boolean> {
    const deadline = io.clock.steady() + OWES_MS_MAX;
    for (let depth = path.length; depth > 0; depth--) {
      const owes = await questions.ask(path.slice(0, depth), OWES, jid, { deadline }).catch(() => false);
      if (owes) return true;
    }
    return false;
  }

  return {
    async follow(jid, cursor, waitMs, signal = life.stopped) {
      const change = Promise.withResolvers<void>();
      const wake = (): void => change.resolve();
      const unwatch = store.watch(`job ${jid}`, wake);
      const cancel = io.clock.after(waitMs, wake);
      signal.addEventListener("abort", wake);
      try {
        const now = await store.follow(jid, cursor, PAGE);
        if (!now || now.more || now.returns.length + now.forecasts.length > 0) return now ?? null;
        if (waitMs > 0 && !signal.aborted) await change.promise;
        return waitMs === 0 || signal.aborted ? now : ((await store.follow(jid, now.cursor, PAGE)) ?? null);
      } finally {
        unwatch();
        cancel();
        signal.removeEventListener("abort", wake);
      }
    },

    async explain({ jid, relay, targets = [undefined], ask }) {
      const lower = [...subtree.branches().values()].flat();
      const found = lower.find(({ path }) => path.at(-1) === relay);
      if (!found) return { below: relay !== (relayId ?? ""), since: null, minions: [], whole: false, owed: false };
      const broken = lower.find(({ path, link }) => link.state === "down" && startsWith(found.path, path));
      const branch = lower.filter(({ path }) => startsWith(path, found.path));
      const matches = [];
      for (const target of targets) {
        const load = await store.jobLoad(jid, target);
        const above = relayId === undefined ? [] : [relayId];
        matches.push(load && (await matchBranch(matcher, targetOf(new Fields(load, "a job")), branch, above)));
      }
      return {
        below: true,
        since: broken?.link.since ?? null,
        minions: matches.flatMap((match) => match?.minions ?? []),
        whole: matches.every((match) => match?.whole),
        owed: ask === true && !broken && (await isOwed(jid, found.path)),
      };
    },
  };
}

const startsWith = (path: readonly string[], start: readonly string[]): boolean =>
  start.every((relay, depth) => path[depth] === relay);
