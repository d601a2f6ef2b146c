/**
 * What `brine restart` says to a daemon of any role: one request, and one reply, each a length and a msgpack map. The
 * command is of the new release and the daemon of the old, and the reply may come from either.
 */
import { z } from "zod";

export const RESTART_VERSION = 1;

/** Beside the store, which one daemon has to itself. Whoever can open it is the daemon's own user, or root. */
export const restartSocket = (store: string, role: string): string => `${store}.${role}.ipc`;

export const RestartRequest = z.object({ version: z.number() });

export const Restarted = z.object({
  from: z.string(),
  to: z.string(),
  kept: z.number(),
  /** Those that were open, and could not be kept. */
  closed: z.number(),
  pause_ms: z.number(),
});
export type Restarted = z.infer<typeof Restarted>;

export const RestartReply = z.union([Restarted, z.object({ error: z.string() })]);
export type RestartReply = z.infer<typeof RestartReply>;
