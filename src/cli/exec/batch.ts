/** Starts a batch, which the master drives, and watches it. */
import { START, STOP } from "../../control/batches/procedures.ts";
import { absence, describeReason } from "../../jobs/absence.ts";
import type { Policy, Roll } from "../../jobs/batches/shapes.ts";
import type { Window } from "../../jobs/batches/window.ts";
import { printable } from "../output/printable.ts";
import { untilSignalled } from "../signals.ts";
import { BatchFollower } from "./batch-follower.ts";
import { counted, EXIT, nameSome } from "./report.ts";
import type { Run } from "./run.ts";

const EXIT_MAX = 255;

const mayGoOn = (jid: string): string => `the batch may go on; to stop it: brine run batch.stop ${jid}`;

export async function runBatch(run: Run, roll: Roll, size: number): Promise<number> {
  const { flags, options, settings, load, caller, terminal, report } = run;
  const { timeout, gather_job_timeout } = settings;
  const failhard = flags.failhard || settings.failhard;
  const policy: Policy = { size, wait: options.batchWait, failhard, timeout, gather_job_timeout };
  const jid = caller.newJid();

  const signalled = untilSignalled();
  // Having reached the master once, this connection waits for it to come back when the batch is to be stopped.
  const control = run.connect();
  const started = control.call(START, { jid, load, members: roll.present, policy });
  const stop = (): Promise<boolean> =>
    stopBatch(
      run,
      jid,
      started.then(() => control.call(STOP, { jid, kill: false })),
    );
  if (!(await Promise.race([started.then(() => true), signalled]))) return stop().then(() => EXIT.failed);
  if (flags.async) return leave(run, jid, roll);

  report.begin(jid);
  const follower = new BatchFollower(run, jid, policy, (slice) => announce(run, slice));
  const { window } = follower;
  terminal.showProgress(() => {
    const { total, completed, failed, active } = window.standing;
    return { done: completed + failed, total, detail: `${active} running` };
  });
  const ended = await Promise.race([follower.follow().then(() => true), signalled])
    .catch((error) => {
      terminal.note(mayGoOn(jid));
      throw error;
    })
    .finally(() => terminal.endProgress());
  if (ended) return conclude(run, jid, roll, follower);

  if (await stop()) await Promise.race([follower.untilHalted(), untilSignalled()]);
  caller.close();
  report.abandon([
    ...window.active.values().map((id) => [id, absence("running")] as const),
    ...window.failed,
    ...roll.absent,
  ]);
  tellNotSent(run, window);
  terminal.note(`the returns can be read with: brine run jobs.lookup_jid ${jid}`);
  return EXIT.failed;
}

/** Salt says these things on standard output, where they would spoil a format that was asked for. */
function remark({ print, terminal }: Run, text: string): void {
  if (print.chosen && print.chosen !== "nested") terminal.error(text);
  else terminal.line(printable(text));
}

function announce(run: Run, slice: string[]): void {
  if (run.flags.static || run.flags.progress) return;
  const ids = slice.toSorted().map((id) => `'${id}'`);
  for (const line of ["", `Executing run on [${ids.join(", ")}]`, ""]) remark(run, line);
}

async function leave(run: Run, jid: string, { absent, unreachable }: Roll): Promise<number> {
  for (const [id, why] of absent)
    remark(run, `Minion ${id} did not respond. No job will be sent. ${describeReason(why)}`);
  await run.report.addAbsences([], unreachable);
  run.terminal.line(`Executed batch command with job ID: ${jid}`);
  return EXIT.success;
}

async function conclude(run: Run, jid: string, roll: Roll, { window, unread }: BatchFollower): Promise<number> {
  const { report, terminal } = run;
  await report.addAbsences([...window.failed, ...unread, ...roll.absent], roll.unreachable);
  const anyHadTurn = window.completed.size + window.failed.size > 0;
  const code = Math.max(anyHadTurn ? report.conclude(jid) : 0, Math.min(report.highestRetcode, EXIT_MAX));
  if (window.haltedFor === undefined) return code;
  terminal.error(`ERROR: The batch was halted (${window.haltedFor})`);
  tellNotSent(run, window);
  return window.pending.size > 0 ? Math.max(code, EXIT.failed) : code;
}

function tellNotSent({ terminal }: Run, { pending }: Window): void {
  if (pending.size === 0) return;
  terminal.note(`not sent to ${counted(pending.size, "minion")}: ${nameSome([...pending].sort())}`);
}

/** A second signal gives up on a master that is away. */
async function stopBatch({ terminal }: Run, jid: string, stopping: Promise<unknown>): Promise<boolean> {
  terminal.note(`stopping batch ${jid}`);
  const stopped = await Promise.race([stopping.then(() => true), untilSignalled()]).catch(() => false);
  terminal.note(stopped ? "it is stopped; minions that have the job will finish it" : mayGoOn(jid));
  return stopped === true;
}
