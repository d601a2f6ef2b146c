/** Starts a batch, which the master drives, and watches it. */
import { START, STOP } from "../../control/batches/procedures.ts";
import { absence, describeReason } from "../../jobs/absence.ts";
import type { Policy, Roll } from "../../jobs/batches/shapes.ts";
import { printable } from "../output/printable.ts";
import { untilSignalled } from "../signals.ts";
import { BatchFollower } from "./batch-follower.ts";
import { counted, EXIT, nameSome } from "./report.ts";
import type { Run } from "./run.ts";

const EXIT_MAX = 255;

export async function runBatch(run: Run, roll: Roll, size: number): Promise<number> {
  const { flags, options, settings, load, caller, terminal, report, print } = run;
  const { timeout, gather_job_timeout } = settings;
  const failhard = flags.failhard || settings.failhard;
  const policy: Policy = { size, wait: options.batchWait, failhard, timeout, gather_job_timeout };
  const jid = caller.newJid();
  // Salt says these things on standard output, where they would spoil a format that was asked for.
  const remark = print.chosen || flags.static ? terminal.error : (text: string) => terminal.line(printable(text));

  const signalled = untilSignalled();
  const started = caller.client.call(START, { jid, load, members: roll.present, policy });
  if (!(await Promise.race([started.then(() => true), signalled]))) return interrupt(run, jid, started);
  if (flags.async) {
    for (const [id, why] of roll.absent)
      remark(`Minion ${id} did not respond. No job will be sent. ${describeReason(why)}`);
    await report.addAbsences([], roll.unreachable);
    terminal.line(`Executed batch command with job ID: ${jid}`);
    return EXIT.success;
  }

  report.begin(jid);
  const follower = new BatchFollower(run, jid, policy, (slice) => {
    if (flags.static || flags.progress) return;
    for (const line of [
      "",
      `Executing run on [${slice
        .toSorted()
        .map((id) => `'${id}'`)
        .join(", ")}]`,
      "",
    ])
      remark(line);
  });
  const { window } = follower;
  terminal.showProgress(() => {
    const { total, completed, failed, active } = window.standing;
    return { done: completed + failed, total, detail: `${active} running` };
  });
  const ended = await Promise.race([follower.follow().then(() => true), signalled])
    .catch((error) => {
      terminal.note(`the batch may go on; to stop it: brine run batch.stop ${jid}`);
      throw error;
    })
    .finally(() => terminal.endProgress());

  if (!ended) {
    const code = await interrupt(run, jid, started, follower);
    report.abandon([...window.active.values().map((id) => [id, absence("running")] as const), ...window.failed]);
    tellNotRun(run, follower);
    terminal.note(`the returns can be read with: brine run jobs.lookup_jid ${jid}`);
    return code;
  }
  await report.addAbsences([...window.failed, ...follower.unread, ...roll.absent], roll.unreachable);
  const code = Math.max(report.conclude(jid), Math.min(report.highestRetcode, EXIT_MAX));
  if (window.haltedFor === undefined) return code;
  terminal.error(`ERROR: The batch was halted (${window.haltedFor})`);
  tellNotRun(run, follower);
  return window.pending.size > 0 ? Math.max(code, EXIT.failed) : code;
}

function tellNotRun({ terminal }: Run, { window: { pending } }: BatchFollower): void {
  if (pending.size > 0)
    terminal.note(`not sent to ${counted(pending.size, "minion")}: ${nameSome([...pending].sort())}`);
}

/** A second signal gives up on a master that is away. */
async function interrupt(run: Run, jid: string, started: Promise<unknown>, follower?: BatchFollower): Promise<number> {
  const { terminal } = run;
  const stopping = (async () => {
    await started;
    await run.connect().call(STOP, { jid, kill: false });
    await follower?.untilHalted();
    return true;
  })();
  const stopped = await Promise.race([stopping.catch(() => false), untilSignalled()]);
  run.caller.close();
  if (stopped) terminal.note(`batch ${jid} is stopped; minions that have the job will finish it`);
  else terminal.note(`the batch may go on; to stop it: brine run batch.stop ${jid}`);
  return EXIT.failed;
}
