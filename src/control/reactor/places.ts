/** Where the reactor's rules have come to in the log. */
import { JobFollower } from "../../jobs/job-follower.ts";
import { removeOtherRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";

export const FOLLOWERS = "reactor";
export const DECISIONS = "reactor decisions";

/** A rule that comes back to the config must not react to all that was stored while it was away. */
export async function forgetOtherRules(store: Store, kept: string[]): Promise<void> {
  await JobFollower.forgetOthers(store, FOLLOWERS, kept);
  await removeOtherRecords(store, DECISIONS, kept);
}
