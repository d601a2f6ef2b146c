import { z } from "zod";

const ms = z.number().nonnegative();

/** What goes down a tree beside a job. It is not in the load, since a stock minion hands all of that to its functions. */
export const Terms = z.object({
  /** Peers that are away get the job if they are back before its deadline. */
  keep: z.boolean().optional(),
  /** The caller's `timeout` and `gather_job_timeout`. */
  timeout_ms: ms.optional(),
  gather_ms: ms.optional(),
  /** The relays that the job has passed, the highest first. */
  path: z.array(z.string()).optional(),
});
export type Terms = z.infer<typeof Terms>;
