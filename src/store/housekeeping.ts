/** Prunes in small steps, and warns well before anything is refused. */
import type { Context } from "../flow/context.ts";
import type { Store } from "./store.ts";

const PRUNE_MS = 2000;
const WARN_AT = { store: 0.7, outbox: 0.4 };

export function keepHouse({ life, warnings }: Context, store: Store): void {
  const pruning = life.pump("pruning the store", async () => {
    const { more, early, abandoned } = await store.prune();
    if (early > 0) warnings.add("pruned delivered jobs early, to stay within brine.store_limit", {}, early);
    if (abandoned > 0) warnings.add("gave up on returns that a master refused until they aged out", {}, abandoned);
    return more && !life.stopping;
  });

  const measuring = life.pump("measuring the store", async () => {
    const usage = await store.usage();
    if (usage.bytes >= WARN_AT.store * usage.bytesMax) {
      warnings.add("the store is filling up; see brine.store_limit", { bytes: usage.bytes, limit: usage.bytesMax });
    }
    for (const { names, configured, bytes, bytesMax } of usage.outboxes) {
      const details = { master: names.join(), bytes, limit: bytesMax };
      if (!configured && bytes > 0)
        warnings.add("the store still owes a master that the config no longer names", details);
      else if (bytes >= WARN_AT.outbox * bytesMax)
        warnings.add("an outbox is filling up; see brine.outbox_limit", details);
    }
    return false;
  });

  life.every(PRUNE_MS, () => {
    measuring.wake();
    pruning.wake();
  });
}
