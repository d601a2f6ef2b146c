/**
 * How a command has the master run a runner. It takes two steps, so that each is safe to repeat: a run is first given a
 * jid, and begins when that is first followed. A master that has lost the jid never begins it again.
 */
import { z } from "zod";
import { procedure } from "../../../wire/procedure.ts";

const packed = z.instanceof(Buffer);
const jid = z.string();

export const PREPARE_RUN = procedure(
  "runs.prepare",
  z.object({ fun: z.string().max(255), arg: packed, user: z.string().max(255), timeout: z.number().nullish() }),
  z.union([z.object({ jid, tag: z.string() }), z.object({ lacking: z.string() })]),
);

const Ended = z.object({
  value: packed,
  retcode: z.number(),
  error: z.string().nullish(),
  misused: z.boolean().nullish(),
  printed: z.string().nullish(),
});
export type Ended = z.infer<typeof Ended>;

/** Waits a while for its next events, or its end. An event's `suffix` is what follows the run's tag. */
export const FOLLOW_RUN = procedure(
  "runs.follow",
  z.object({ jid }),
  z.object({ events: z.array(z.object({ suffix: z.string(), data: packed })), ended: Ended.nullish() }),
);

export const CANCEL_RUN = procedure("runs.cancel", z.object({ jid }), z.null());

/** The texts of Salt's runners, by name. Null on a host without Salt. */
export const RUNNER_DOCS = procedure(
  "runs.docs",
  z.object({ name: z.string().max(255) }),
  z.record(z.string(), z.string()).nullable(),
);
