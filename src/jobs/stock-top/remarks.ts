/**
 * The events that steer Salt's `LocalClient.get_iter_returns`. It waits for a set of ids, which any event with `minions`
 * enlarges. At its timeout it asks those that are left whether they still run the job, and asks again while one says so.
 */
import type { Absence } from "../../link/forecast.ts";
import type { Remark } from "../../link/up/spokesman.ts";
import { describeAbsence } from "../absence.ts";

/** A master would trim an event above `max_event_size`, and the command would wait for each letter of what is left. */
const IDS_PER_EVENT = 2000;

export const FIND_JOB = "saltutil.find_job";

/** The command waits for `minions`. It names `missing` as silent when it ends, without waiting for them. */
export function announcement(tag: string, minions: string[], missing: string[] = []): Remark[] {
  const remarks: Remark[] = [];
  for (let at = 0; at < Math.max(minions.length, missing.length); at += IDS_PER_EVENT) {
    const data = { minions: minions.slice(at, at + IDS_PER_EVENT), missing: missing.slice(at, at + IDS_PER_EVENT) };
    remarks.push({ tag, data });
  }
  return remarks;
}

/**
 * Has the command wait for the relay too, because 3008 asks only ids whose keys its master holds. A stock syndic
 * announces each job in this form, which 3008 fires and which earlier masters, that need no hold, drop.
 */
export const hold = (jid: string, relay: string): Remark => ({
  tag: `salt/job/${jid}/new`,
  pretag: `syndic/${relay}`,
  data: { minions: [relay] },
});

/** Reaches the command as a return does, but no job cache. */
export const answer = (jid: string, id: string, fields: Record<string, unknown>): Remark => ({
  tag: `salt/job/${jid}/ret/${id}`,
  data: { id, jid, ...fields },
});

/** It claims neither success nor failure. A mapping, since `salt.state` fails on anything else and `sys.doc` crashes. */
export const NOT_RUN = { return: { not_run: "This id is a relay. The job did not run on it." }, out: "nested" };

export const PONG = { return: true, retcode: 0 };

export const absent = (why: Absence) => ({ return: describeAbsence(why), out: "no_return", retcode: 1 });

/** For the `find_job` with the jid `question`. */
export const stillRunning = (question: string, id: string, jid: string): Remark =>
  answer(question, id, { fun: FIND_JOB, return: { jid, relayed: "Results are still to come." }, retcode: 0 });

/** A failed `find_job` is all that makes the command stop waiting for an id that has not returned. It logs an error. */
export const dismissal = (question: string, id: string): Remark =>
  answer(question, id, { fun: FIND_JOB, return: {}, retcode: 1 });
