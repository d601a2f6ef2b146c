/** Promise 3. Each limit admits while it is not reached, so the last entry may pass it. */
import type { Daemon } from "../daemon.ts";
import type { Evidence, Status } from "../evidence.ts";
import type { Holdings } from "./disks.ts";

/** A return's other fields, and the forecasts of jobs that were already taken. */
const OUTBOX_SLACK_BYTES = 8 * 1024;
/** The pages of rows and indexes, and the cursors and settings that are always written. */
const STORE_SLACK_BYTES = 96 * 1024;
/** These make room before they take an entry. */
const EVICTING = ["bus.jobs", "bus.events", "publishes"];

const largestOutput = ({ jobs }: Evidence): number =>
  Math.max(0, ...jobs.values().map((job) => job.inputBytes + job.outputBytes));

export function judgeDisk(evidence: Evidence, daemon: Daemon, held: Holdings): void {
  const { outbox_limit, store_limit } = daemon.role.brine;
  const check = (what: string, bytes: number, limit: number, slack: number): void => {
    if (bytes > limit) evidence.count(`path: ${what} was at its limit`);
    if (bytes <= limit + largestOutput(evidence) + slack) return;
    evidence.breach("bounded", `${what} of ${daemon.name} holds ${bytes} bytes, and its limit is ${limit}`);
  };
  // With several upstreams, the returns of jobs already taken may pass the limit, so that a dead one blocks no other.
  const bounded = daemon.role.upstreams.length === 1 ? held.outboxBytes : [];
  for (const bytes of bounded) check("an outbox", bytes, outbox_limit, OUTBOX_SLACK_BYTES);
  check("the store", held.bytes, store_limit, STORE_SLACK_BYTES);
}

export function judgeQueues(evidence: Evidence, { name, role }: Daemon, { queues }: Status): void {
  const { memory } = role.brine;
  const limits = Object.values(queues).reduce((sum, { limit }) => sum + limit, 0);
  if (limits > memory) evidence.breach("bounded", `the queues of ${name} may hold ${limits} bytes of ${memory}`);
  for (const [queue, { peak, limit }] of Object.entries(queues)) {
    if (peak <= limit + (EVICTING.includes(queue) ? 0 : memory / 8)) continue;
    evidence.breach("bounded", `"${queue}" on ${name} held ${peak} bytes, and its limit is ${limit}`);
  }
}

/** With nothing on its way, and only the witness reading, whatever is still counted has leaked. */
export function leaksOf({ name }: Daemon, { queues, event_readers }: Status): string[] {
  // The request for the status is itself held.
  const held = Object.entries(queues).filter(
    ([queue, { bytes }]) => bytes < 0 || bytes > (queue === "connections" ? 600 : 0),
  );
  return [
    ...(event_readers > 1 ? [`${name} counts ${event_readers} readers, and has one`] : []),
    ...held.map(([queue, { bytes }]) => `"${queue}" on ${name} holds ${bytes} bytes at rest`),
  ];
}
