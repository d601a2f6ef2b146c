/** What is kept of a batch. A command that follows one reads the same steps. */
import { z } from "zod";
import { Absence } from "../../link/forecast.ts";
import { TIMEOUT_MS_MAX } from "../../link/salt-protocol.ts";
import { isTentative } from "../absence.ts";

const ids = z.array(z.string());
const absences = z.array(z.tuple([z.string(), Absence]));
const seconds = z
  .number()
  .min(0)
  .max(TIMEOUT_MS_MAX / 1000);

/** The caller's timers. */
export const Patience = z.object({ timeout: seconds, gather_job_timeout: seconds });
export type Patience = z.infer<typeof Patience>;

export const Policy = Patience.extend({
  /** How many minions run at once. */
  size: z.number().int().positive(),
  /** Seconds for which a slot stays empty after each minion. */
  wait: seconds,
  failhard: z.boolean(),
});
export type Policy = z.infer<typeof Policy>;

/** Whom a target reaches now, and whom it does not. */
export const Roll = z.object({ present: ids, absent: absences, unreachable: absences });
export type Roll = z.infer<typeof Roll>;

/** One entry in a batch's journal. Its fields take effect in this order. */
export const Step = z.object({
  /** On the steady clock. */
  at: z.number(),
  members: ids.optional(),
  returned: ids.optional(),
  absent: absences.optional(),
  /** Why no more slices go out. */
  halted: z.string().optional(),
  /** Written before it is published, so that a restart repeats exactly this list. */
  slice: ids.optional(),
  /** The last slice is not to be published again. */
  sent: z.boolean().optional(),
  ended: z.boolean().optional(),
});
export type Step = z.infer<typeof Step>;

export const Standing = z.object({
  total: z.number(),
  completed: z.number(),
  active: z.number(),
  pending: z.number(),
  /** Those that had their turn, and gave no return. */
  failed: z.number(),
  halted_reason: z.string().nullable(),
  /** Seconds since 1970. */
  last_progress: z.number(),
});
export type Standing = z.infer<typeof Standing>;

export const BatchRecord = z.object({
  jid: z.string(),
  /** The admitted job, which names its caller, with the target that they gave. */
  load: z.instanceof(Buffer),
  policy: Policy,
  /** Seconds since 1970. */
  created: z.number(),
  /** Set once it has ended. */
  final: Standing.optional(),
});
export type BatchRecord = z.infer<typeof BatchRecord>;

/** Whether a minion that was given up in its turn may be at work on the job all the same. */
export const mayBeRunning = (why: Absence): boolean => isTentative(why) || why.reason === "unreachable";
