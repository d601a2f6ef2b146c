/** Runs a job on all of its minions at once. */
import type { Wait } from "../../jobs/wait.ts";
import { untilSignalled } from "../signals.ts";
import { EXIT } from "./report.ts";
import type { Run } from "./run.ts";
import { tellUnknownIds } from "./strangers.ts";

export const NOTHING_SENT = "No minions matched the target. No command was sent, no jid was assigned.";

export async function runAtOnce(run: Run): Promise<number> {
  const { flags, options, load, caller, terminal, report } = run;
  const jid = await caller.publish(load, options.ttl);
  if (jid === null) {
    tellUnknownIds(run, []);
    terminal.line(NOTHING_SENT);
    return EXIT.unmatched;
  }
  if (flags.async) {
    terminal.line(`Executed command with job ID: ${jid}`);
    return EXIT.success;
  }

  const signalled = untilSignalled();
  const wait = caller.wait(jid);
  const { tally } = wait;
  report.begin(jid);
  terminal.showProgress(() => ({
    done: tally.returned.size + tally.absent.size,
    total: tally.expectedCount,
    detail: [report.failedCount && `${report.failedCount} failed`, tally.absent.size && `${tally.absent.size} absent`]
      .filter(Boolean)
      .join(", "),
  }));
  const ended = await Promise.race([follow(run, wait).then(() => true), signalled]).finally(() => {
    caller.close();
    terminal.endProgress();
  });

  if (ended) {
    await report.addAbsences(tally.absent, tally.unreachable);
    tellUnknownIds(run, [...tally.returned, ...tally.absent.keys()]);
    return report.conclude(jid);
  }
  report.abandon([...tally.pending(), ...tally.absent]);
  for (const relay of [...tally.awaitedRelays, ...tally.unreachable.keys()]) {
    terminal.note(`the relay ${relay} has not said which of its minions match`);
  }
  terminal.note(`the job goes on; its returns can be read with: brine run jobs.lookup_jid ${jid}`);
  return EXIT.failed;
}

/** The store keeps what a slow reader is not ready for. */
async function follow({ terminal, report }: Run, wait: Wait): Promise<void> {
  while (!wait.done) {
    for (const each of (await wait.next()).returns) report.addReturn(each);
    await terminal.drained();
  }
}
