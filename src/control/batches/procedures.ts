import { z } from "zod";
import { Patience, Policy, Roll, Step } from "../../jobs/batches/shapes.ts";
import { procedure } from "../../wire/procedure.ts";

const bytes = z.instanceof(Buffer);
const jid = z.string();

/** `load` is as for a publish. */
export const ROLL_CALL = procedure("batch.roll_call", Patience.extend({ load: bytes }), Roll);

/** The caller makes the jid, so that it is safe to repeat. */
export const START = procedure(
  "batch.start",
  z.object({ jid, load: bytes, members: z.array(z.string()).min(1), policy: Policy }),
  z.null(),
);

/** Waits a while for steps after the first `after`. */
export const STEPS = procedure("batch.steps", z.object({ jid, after: z.number().int().min(0) }), z.array(Step));

export const RETURNS = procedure(
  "batch.returns",
  z.object({ jid, cursor: z.number() }),
  z.object({ returns: z.array(z.object({ minion: z.string(), body: bytes })), cursor: z.number(), more: z.boolean() }),
);

/** False for a batch that is unknown, halted or ended. */
export const STOP = procedure("batch.stop", z.object({ jid, kill: z.boolean() }), z.boolean());

/** These give packed maps. */
export const STATUS = procedure("batch.status", z.object({ jid, members: z.boolean().optional() }), bytes.nullable());
export const LIST_ACTIVE = procedure("batch.list_active", z.object({}), z.array(bytes));
