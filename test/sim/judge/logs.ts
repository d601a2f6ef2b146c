/** No peer in a run sends bad input, so an error or such a complaint is a fault in Brine. */
import type { Fleet } from "../fleet.ts";

const COMPLAINT = /bad input|malformed|could not clean up|denied sign-ins|cycle/;
/** Taking a job from a stock master may need a sign-in, which fails in many ways. */
const RETRY = /(?<!from a stock master )failed, and will be tried again|left requests unanswered|the store is failing/;
/** What the faults explain, and a minion that poses as a relay. */
const OUTSIDE_CAUSE =
  /disk is full|disk I\/O error|no space left|no room for returns|stock\d is not approved as a relay/;

export function judgeLogs({ world, evidence, daemons }: Fleet): void {
  for (const { source, level, message, details } of world.journal.lines) {
    if (level !== "error" && !(level === "warn" && daemons.has(source))) continue;
    const { cause, err } = details as { cause?: string; err?: Error };
    evidence.count(`log: ${message}`);
    if (level === "error" || COMPLAINT.test(message) || (RETRY.test(message) && !OUTSIDE_CAUSE.test(cause ?? ""))) {
      evidence.breach("sound", `${source} logged "${message}": ${err?.stack ?? cause}`);
    }
  }
}
