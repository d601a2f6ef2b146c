/** When a stock command asks after its job, and how. */
import { deliveryMs } from "../../link/salt-protocol.ts";
import type { Fields } from "../../wire/fields.ts";
import type { Timers } from "../wait.ts";
import { FIND_JOB } from "./remarks.ts";

/** For a hold to reach the command before it first asks, however busy its master is. */
const HOLD_MARGIN_MS = 2000;
const PUBLISH_TIMEOUT = 30;

export interface Question {
  /** Its own jid, and that of the job which it is about. */
  jid: string;
  about: string;
  ids: string[];
}

export const holdAfterMs = (timeoutMs: number): number => timeoutMs - Math.min(HOLD_MARGIN_MS, timeoutMs * 0.6);

/** A client that was given no timeout, as in an orchestration, sends its `publish_timeout`, but waits for `timeout`. */
export const mayBeUnsaid = (seconds: number): boolean => seconds === PUBLISH_TIMEOUT;

/** The caller's timeout, which only a master with `order_masters` passes on. */
export function timeoutMsOf(load: Fields, defaultSeconds: number): number {
  const seconds = load.number("to") ?? defaultSeconds;
  return Math.min(Math.max(seconds * 1000 || 0, 0), deliveryMs(seconds));
}

/** For a wait that is begun anew, and is to end when it would have. */
export function timersLeft(timers: Timers, passedMs: number): Timers {
  const timeout = timers.timeout - passedMs / 1000;
  const gather_job_timeout = Math.max(0, timers.gather_job_timeout + Math.min(0, timeout));
  return { ...timers, timeout: Math.max(0, timeout), gather_job_timeout };
}

export const isListed = (load: Fields): boolean => load.text("tgt_type") === "list";

/** Undefined for any job but a `find_job` such as the command sends. */
export function questionIn(jid: string, load: Fields): Question | undefined {
  if (load.text("fun") !== FIND_JOB || !isListed(load)) return undefined;
  const [arg, tgt] = [load.value("arg"), load.value("tgt")];
  if (!Array.isArray(arg) || !Array.isArray(tgt)) return undefined;
  return { jid, about: String(arg[0]), ids: tgt.map(String) };
}
