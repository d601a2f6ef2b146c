/** Reads a batch that Salt 3008's `salt -b N --async` has begun, and left to the master. */
import { z } from "zod";
import { type BatchRecord, Policy, type Step } from "../../jobs/batches/shapes.ts";
import { entriesOf, Fields, textOf } from "../../wire/fields.ts";
import { checkId } from "../../wire/names.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { checked } from "../../wire/procedure.ts";

export const isLeftToMaster = (state: Fields): boolean => state.text("driver") === "master" && !state.value("halted");

/**
 * `firstSlice` is the job as this master admitted it, so the rest runs under the same name and rules. Throws a
 * `PeerError` for a batch that cannot be taken over.
 */
export function adopt(jid: string, state: Fields, firstSlice: Buffer | undefined) {
  if (!firstSlice) throw new PeerError("its first slice is not in this master's store");
  const job = new Fields(firstSlice, "a job");
  const numbers = {
    size: "batch_size",
    wait: "batch_wait",
    timeout: "timeout",
    gather_job_timeout: "gather_job_timeout",
  };
  const said = Object.fromEntries(Object.entries(numbers).map(([ours, theirs]) => [ours, state.number(theirs)]));
  const record: BatchRecord = {
    jid,
    load: job.rewrite([], { tgt: state.needRaw("tgt"), tgt_type: state.needRaw("tgt_type") }),
    policy: checked(Policy, { ...said, failhard: state.value("failhard") }, "its state"),
    created: checked(z.number(), state.number("created"), "its start time"),
  };
  const slice = [...entriesOf(state.needRaw("active"), "its active minions")].map(([id]) => checkId(textOf(id) ?? ""));
  const pending = checked(z.array(z.string()), state.value("pending"), "its pending minions").map(checkId);
  const first: Omit<Step, "at"> = { members: [...slice, ...pending], slice, sent: true };
  return { record, first };
}
