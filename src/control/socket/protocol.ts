/**
 * What Brine's own commands say to a master, on a Unix socket. Each message is a length and a msgpack map. A connection
 * has one request at a time, and every request is safe to repeat.
 */
import { join } from "node:path";
import { z } from "zod";
import type { Credentials } from "../../jobs/access/credentials.ts";
import { Terms } from "../../link/terms.ts";
import type { Progress, StoredReturn } from "../../store/store.ts";

/** Version 2 added `call` and `credentials`. */
export const CONTROL_VERSION = 2;

/** The oldest that will do, so that plain jobs still run between an upgrade and the master's restart. */
export const versionFor = ({ cmd }: Request, credentials: Credentials | undefined): number =>
  cmd === "call" || credentials ? 2 : 1;

/** Whoever can open it is the master's own user, or root. */
export const controlSocket = (sockDir: string): string => join(sockDir, "brine.ipc");

/** Open to everyone on the host, so it exists only while there are rules for them. */
export const guestSocket = (sockDir: string): string => join(sockDir, "brine-guests.ipc");

/** Enough to list a large fleet. */
export const GUEST_REQUEST_BYTES_MAX = 4 * 1024 * 1024;

export const Request = z.discriminatedUnion("cmd", [
  /** The job may be delivered for `within_ms` from `sent_at` on the wall clock, so a frozen master gains no time. */
  z.object({
    cmd: z.literal("publish"),
    jid: z.string(),
    load: z.instanceof(Buffer),
    within_ms: z.number(),
    sent_at: z.number(),
    terms: Terms.optional(),
  }),
  /** Waits up to `wait_ms` for something after `cursor`. */
  z.object({ cmd: z.literal("follow"), jid: z.string(), cursor: z.number(), wait_ms: z.number().max(60_000) }),
  z.object({ cmd: z.literal("lookup"), jid: z.string(), after: z.string() }),
  z.object({ cmd: z.literal("status") }),
  z.object({ cmd: z.literal("call"), name: z.string(), args: z.unknown() }),
]);
export type Request = z.infer<typeof Request>;

export interface Answers {
  /** The jid that the job has here. Null if no minion can match. */
  publish: string | null;
  /** Null for a job that is not in the store. */
  follow: Progress | null;
  lookup: StoredReturn[] | null;
  status: Record<string, unknown>;
  call: unknown;
}

export type Reply = { answer: unknown } | { error: string /** Whether to ask again. */; passing: boolean };
