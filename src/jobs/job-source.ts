/** What a wait needs from a master. A command has it through the control socket. */
import { z } from "zod";
import { targetOf } from "../fleet/targets/target.ts";
import type { Context } from "../flow/context.ts";
import type { Progress, Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { type BranchParts, matchBranch } from "./branches.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };

export const Explanation = z.object({
  /** Whether it is a relay below this master. */
  below: z.boolean(),
  /** When the way to it broke, if that is known. */
  since: z.number().nullable(),
  /** The job's minions behind it, as it last reported them, and whether there can be no more. */
  minions: z.array(z.string()),
  whole: z.boolean(),
});
export type Explanation = z.infer<typeof Explanation>;

export interface JobSource {
  /** Waits up to `waitMs` for something after `cursor`. Null for a job that is not in the store. */
  follow(jid: string, cursor: number, waitMs: number, signal?: AbortSignal): Promise<Progress | null>;
  /** For a relay that has gone silent. */
  explain(jid: string, relay: string): Promise<Explanation>;
}

export function jobSource(
  { io, life }: Context,
  parts: BranchParts & { store: Store; relayId: string | undefined },
): JobSource {
  const { store, subtree, matcher, relayId } = parts;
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

    async explain(jid, relay) {
      const lower = [...subtree.branches().values()].flat();
      const found = lower.find(({ path }) => path.at(-1) === relay);
      const load = await store.jobLoad(jid);
      if (!found || !load) return { below: relay !== (relayId ?? ""), since: null, minions: [], whole: false };
      const broken = lower.find(({ path, link }) => link.state === "down" && startsWith(found.path, path));
      const branch = lower.filter(({ path }) => startsWith(path, found.path));
      const target = targetOf(new Fields(load, "a job"));
      const matched = await matchBranch(matcher, target, branch, relayId === undefined ? [] : [relayId]);
      return { below: true, since: broken?.link.since ?? null, ...matched };
    },
  };
}

const startsWith = (path: readonly string[], start: readonly string[]): boolean =>
  start.every((relay, depth) => path[depth] === relay);
