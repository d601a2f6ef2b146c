import { format } from "../figures.ts";
import { addTally, newTally, replyMs, type Tally } from "../swarm/tally.ts";

export const HEADING = [
  "Job",
  "Function",
  "Got it",
  "Acknowledged",
  "Resends",
  "Given up",
  "Reply ms: median, 99%, max",
  "Seconds",
];

export type JobFigures = ReturnType<typeof figuresOf>;

function figuresOf(tally: Tally) {
  const { jid, fun, received, acknowledged, resends, givenUp, firstAt, lastAt } = tally;
  const times = { median: replyMs(tally, 0.5), p99: replyMs(tally, 0.99), max: replyMs(tally, 1) };
  const seconds = acknowledged > 0 ? (lastAt - firstAt) / 1000 : undefined;
  return { jid, fun, received, acknowledged, resends, givenUp, replyMs: times, seconds };
}

const shown = (value: number | undefined): string => (value === undefined ? "-" : format(value));

/** Any text may be published as a jid or a function, and it goes to a terminal. */
const printable = (name: string): string => name.slice(0, 60).replaceAll(/\p{C}/gu, "?");

export function cellsOf({
  jid,
  fun,
  received,
  acknowledged,
  resends,
  givenUp,
  replyMs,
  seconds,
}: JobFigures): string[] {
  const counts = [received, acknowledged, resends, givenUp].map(format);
  return [printable(jid), printable(fun), ...counts, Object.values(replyMs).map(shown).join(", "), shown(seconds)];
}

export function describeJob(job: JobFigures): string {
  const [jid, fun, received, acknowledged, resends, givenUp, times, seconds] = cellsOf(job);
  const counts = `${received} got it, ${acknowledged} acknowledged in ${seconds} s, ${resends} resends, ${givenUp} given up`;
  return `job ${jid} ${fun}: ${counts}; reply ms (median, 99%, max): ${times}`;
}

/** Adds up what the swarm's processes tell of each job. */
export class JobBook {
  private readonly jobs = new Map<string, Tally>();
  private readonly untold = new Set<Tally>();

  get figures(): JobFigures[] {
    return [...this.jobs.values()].sort((a, b) => a.firstAt - b.firstAt).map(figuresOf);
  }

  /** Gives the jobs that have ended: each minion that got one is done with it, and there is no news of more. */
  add(news: Tally[]): JobFigures[] {
    const moving = new Set<Tally>();
    for (const part of news) {
      const sum = this.jobs.getOrInsertComputed(part.jid, () => newTally(part));
      addTally(sum, part);
      for (const set of [moving, this.untold]) set.add(sum);
    }
    const ended = [...this.untold.difference(moving)].filter((job) => job.acknowledged + job.givenUp >= job.received);
    for (const job of ended) this.untold.delete(job);
    return ended.map(figuresOf);
  }
}
