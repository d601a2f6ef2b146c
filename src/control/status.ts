import type { Context } from "../flow/context.ts";
import { countOpenFiles, openFilesLimit } from "../io/open-files.ts";
import type { Store } from "../store/store.ts";

/** What any daemon can say of itself: each queue with its limit, the store, and every warning since the start. */
export async function statusOf({ io, budget, lag, warnings }: Context, store: Store): Promise<Record<string, unknown>> {
  const { bytes, bytesMax, outboxes } = await store.usage();
  const queues = Object.values(budget.quotas).map((quota) => [
    quota.name,
    { bytes: quota.bytes, peak: quota.peakBytes, limit: quota.bytesMax, when_full: quota.whenFull },
  ]);
  const owed = outboxes.map(({ names, bytes, bytesMax, items }) => [
    names.join(),
    { bytes, limit: bytesMax, ...items },
  ]);
  return {
    store: { id: store.id, bytes, limit: bytesMax },
    outboxes: Object.fromEntries(owed),
    queues: Object.fromEntries(queues),
    open_files: { count: (await countOpenFiles(io.files)) ?? null, limit: (await openFilesLimit(io.files)) ?? null },
    event_loop_lag: lag.figures,
    warnings: Object.fromEntries(warnings.totals),
  };
}
