/** Why a minion has no return, in words. */
import type { Absence } from "../link/forecast.ts";

/** Salt's two labels, which scripts look for, and then the reason. */
const REASONS = {
  away: ["Not connected", "It was away when the job went out"],
  unapproved: ["Not connected", "It is a relay that waits for brine key --approve-relay"],
  unreachable: ["Not connected", "Its relay is unreachable"],
  disconnected: ["Not connected", "It went away after the job went out, and may have run it"],
  silent: ["No response", "It is connected, but does not answer"],
  unknown: ["No response", "There is no data to tell whether it is connected"],
  untold: ["No response", "There is no data to tell whether it matches the target"],
  running: ["Still running", "The job is still running"],
  lost: [
    "Result lost",
    "The job has ended, and the minion lost the result; with cache_jobs: True Brine would fetch it",
  ],
  missed: ["No response", "It is not running the job: it never got it, or lost the result"],
  denied: ["Not permitted", "The caller may not run this job on it"],
} as const;

export type Reason = keyof typeof REASONS;

export const absence = (reason: Reason, details?: Omit<Absence, "reason">): Absence => ({ reason, ...details });

/** Whether the minion may yet answer, so that a caller gives it all of its timeout. */
export const isTentative = ({ reason }: Absence): boolean => ["disconnected", "silent", "unknown"].includes(reason);

export const sinceText = (since: number): string => `since ${new Date(since).toISOString().replace(/\.\d+Z$/, "Z")}`;

export function describeReason({ reason, since, relay, kept }: Absence): string {
  // A later release may know more reasons.
  const text = Object.hasOwn(REASONS, reason) ? REASONS[reason as Reason][1] : reason;
  const said = relay ? `Its relay ${relay} is unreachable` : text;
  const when = since ? `; not connected ${sinceText(since)}` : "";
  return `${said}${when}.${kept ? " The job is kept for it." : ""}`;
}

export function describeAbsence(absent: Absence): string {
  const label = Object.hasOwn(REASONS, absent.reason) ? REASONS[absent.reason as Reason][0] : "No response";
  return `Minion did not return. [${label}] ${describeReason(absent)}`;
}
