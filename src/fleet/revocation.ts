/** A minion whose key is gone still has the shared key, so that is replaced, however the loss comes to light. */
import { join } from "node:path";
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { Downlink } from "../link/down/downlink.ts";
import type { Store } from "../store/store.ts";
import { DROPFILE } from "./key-folders.ts";
import type { Keys } from "./keys.ts";
import type { Sparing } from "./sparing.ts";

/** Stands for the keys that may know the shared key. */
const STORED_AS = "accepted keys";
const CHECK_MS = 2000;

export async function watchRevocations(
  { io, life, log }: Context,
  { cachedir, rotate_aes_key }: Pick<MasterSettings, "cachedir" | "rotate_aes_key">,
  { store, keys, sparing, downlink }: { store: Store; keys: Keys; sparing: Sparing; downlink: Downlink },
): Promise<void> {
  const { rotation } = downlink;
  keys.onRevoked((id) => {
    log.info({ id }, "a key is no longer accepted");
    downlink.expel(id);
    if (rotate_aes_key && !sparing.of(id).sharedKey) void rotation.request();
  });

  const dropfile = join(cachedir, DROPFILE);
  let recorded = await store.value(STORED_AS);
  const changedWhileStopped = recorded !== undefined && recorded !== (await keys.fingerprint());
  if (changedWhileStopped && rotate_aes_key) void rotation.request();

  // Both records outlast a crash that comes before the new key is on disk.
  const checking = life.pump("checking for removed keys", async () => {
    if (await io.files.stat(dropfile)) {
      await rotation.request();
      await io.files.remove(dropfile);
    }
    const fingerprint = await keys.fingerprint();
    if (rotation.pending || fingerprint === recorded) return false;
    await store.setValue(STORED_AS, fingerprint);
    recorded = fingerprint;
    return false;
  });
  life.whenStopped(io.files.watch(cachedir, (name) => (name ?? DROPFILE) === DROPFILE && checking.wake()));
  life.every(CHECK_MS, () => checking.wake());
  life.whenStopping(() => checking.wake());
  life.drainUntil(() => checking.idle);
  checking.wake();
}
