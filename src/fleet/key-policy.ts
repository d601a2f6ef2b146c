import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { Fields } from "../wire/fields.ts";

/** What becomes of a key that is new or pending, without an operator. */
export type KeyPolicy = (id: string, grains: Fields | undefined) => Promise<"accepted" | "pending" | "rejected">;

export function keyPolicy(_context: Context, settings: MasterSettings): KeyPolicy {
  return async () => (settings.auto_accept ? "accepted" : "pending");
}
