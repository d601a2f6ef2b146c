/** How one job went, as its minions saw it. Tallies are plain data, so those of several processes add up. */

/** Reply times are counted in steps of 5%. */
const STEP = Math.log(1.05);

export interface Tally {
  jid: string;
  fun: string;
  received: number;
  acknowledged: number;
  resends: number;
  givenUp: number;
  /** When the first minion got the job, and when the last return was acknowledged, by `Date.now()`. */
  firstAt: number;
  lastAt: number;
  /** For each step, the returns that took so long from their first send to the master's reply. */
  replies: Record<number, number>;
}

export function newTally({ jid, fun }: Pick<Tally, "jid" | "fun">): Tally {
  return {
    jid,
    fun,
    received: 0,
    acknowledged: 0,
    resends: 0,
    givenUp: 0,
    firstAt: Date.now(),
    lastAt: 0,
    replies: {},
  };
}

export function noteReply(tally: Tally, ms: number): void {
  const step = Math.ceil(Math.log(Math.max(1, 1000 * ms)) / STEP);
  tally.replies[step] = (tally.replies[step] ?? 0) + 1;
  tally.acknowledged++;
  tally.lastAt = Date.now();
}

export function addTally(sum: Tally, part: Tally): void {
  for (const name of ["received", "acknowledged", "resends", "givenUp"] as const) sum[name] += part[name];
  sum.firstAt = Math.min(sum.firstAt, part.firstAt);
  sum.lastAt = Math.max(sum.lastAt, part.lastAt);
  for (const [step, count] of Object.entries(part.replies)) sum.replies[+step] = (sum.replies[+step] ?? 0) + count;
}

/** The time within which this share of the replies came, or undefined if there was none. */
export function replyMs({ replies, acknowledged }: Tally, share: number): number | undefined {
  let seen = 0;
  // Whole-number keys come in rising order.
  for (const [step, count] of Object.entries(replies)) {
    seen += count;
    if (seen >= share * acknowledged) return Math.exp(+step * STEP) / 1000;
  }
  return undefined;
}
