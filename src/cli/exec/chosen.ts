/** Runs a job on minions that are chosen first: a subset, a batch, or a batch of a subset. */
import { randomInt } from "node:crypto";
import { ROLL_CALL } from "../../control/batches/procedures.ts";
import { SURVEY } from "../../control/jobs/procedures.ts";
import { describeReason } from "../../jobs/absence.ts";
import type { Roll } from "../../jobs/batches/shapes.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { NOTHING_SENT, runAtOnce } from "./at-once.ts";
import { runBatch } from "./batch.ts";
import { counted, EXIT } from "./report.ts";
import type { Run } from "./run.ts";
import { tellUnknownIds } from "./strangers.ts";

export async function runOnChosen(run: Run): Promise<number> {
  const { options, caller, load, settings, terminal, report } = run;
  const { subset, safe } = options;
  const { timeout, gather_job_timeout } = settings;
  let called: Promise<Roll> | undefined;
  const callRoll = () => (called ??= caller.client.call(ROLL_CALL, { load, timeout, gather_job_timeout }));

  let size = options.batch;
  if (!size && safe && Math.min(subset ?? Number.POSITIVE_INFINITY, await countMatches(run, callRoll)) >= safe.limit) {
    terminal.note(`at least ${counted(safe.limit, "minion")} would run the job, so it runs as a batch`);
    size = safe.size;
  }
  if (!size && subset === undefined) return runAtOnce(run);

  const roll = await callRoll();
  tellUnknownIds(run, [...roll.present, ...roll.absent.map(([id]) => id)]);
  if (roll.present.length === 0) {
    await report.addAbsences(roll.absent, roll.unreachable);
    if (roll.absent.length + roll.unreachable.length > 0) return report.conclude(undefined);
    terminal.line(NOTHING_SENT);
    return EXIT.unmatched;
  }
  const chosen = subset === undefined ? roll : { present: sample(run, roll, subset), absent: [], unreachable: [] };
  if (size) return runBatch(run, chosen, size(chosen.present.length));
  const listed = { tgt: pack(chosen.present), tgt_type: pack("list") };
  return runAtOnce({ ...run, load: new Fields(load, "a job").rewrite([], listed) });
}

/** A safety limit must not miss those that only a ping can find. */
async function countMatches({ caller, load }: Run, callRoll: () => Promise<Roll>): Promise<number> {
  const { minions, untold, unsurveyed } = await caller.client.call(SURVEY, { load });
  if (untold.length + unsurveyed.length === 0) return minions.length;
  const { present, absent } = await callRoll();
  return present.length + absent.length;
}

function sample({ terminal }: Run, { present, unreachable }: Roll, count: number): string[] {
  for (const [relay, why] of unreachable)
    terminal.note(`the choice misses minions behind ${relay}. ${describeReason(why)}`);
  if (present.length < count) terminal.note(`--subset asks for ${count}, and there are only ${present.length} up`);
  const left = [...present];
  const drawn = Array.from({ length: Math.min(count, left.length) }, () => left.splice(randomInt(left.length), 1));
  return drawn.flat().sort();
}
