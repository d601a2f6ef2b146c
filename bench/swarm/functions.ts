/** What a swarm minion can be asked to do. Nothing here touches the machine. */
import { randomBytes } from "node:crypto";
import type { Job } from "./job.ts";

const FILLER_BYTES_MAX = 128 * 1024 * 1024;

export interface Outcome {
  return: unknown;
  retcode: number;
  success: boolean;
}

/** Random hex, so that compression gains no more than it would on real output. */
export const filler = (bytes: number): string =>
  randomBytes(Math.ceil(bytes / 2))
    .toString("hex")
    .slice(0, bytes);

const sizeOf = (given: unknown): number => Math.max(0, Math.min(Math.floor(Number(given)) || 0, FILLER_BYTES_MAX));

const succeeded = (value: unknown): Outcome => ({ return: value, retcode: 0, success: true });

/** No two returns have the same, so a judge can tell one that was swapped or cut short. */
const signature = (jid: string, id: string, bytes: number): string =>
  `${jid}/${id}`.padEnd(Math.min(bytes, FILLER_BYTES_MAX), Bun.hash(`${jid}/${id}`).toString(36));

/**
 * The minion does any waiting: `test.sleep SECONDS`, `swarm.sign BYTES SECONDS` for a random part of that time, and
 * `swarm.hold [BYTES]` until it is released.
 */
export function outcomeOf({ jid, fun, arg: [first] }: Job, id: string, running?: ReadonlyMap<string, Job>): Outcome {
  switch (fun) {
    case "test.ping":
    case "test.sleep":
      return succeeded(true);
    case "swarm.sign":
    case "swarm.hold":
      return succeeded(first === undefined || signature(jid, id, Number(first)));
    case "test.echo":
      return succeeded(first);
    case "swarm.bytes":
      return succeeded(filler(sizeOf(first)));
    case "swarm.noise":
      return succeeded(randomBytes(sizeOf(first)));
    case "saltutil.find_job": {
      const job = running?.get(String(first));
      return succeeded(job ? { jid: job.jid, fun: job.fun, arg: job.arg, pid: process.pid } : {});
    }
    default:
      return { return: `A swarm minion has no function ${fun}`, retcode: 254, success: false };
  }
}

/** A job of several functions has a list of arguments for each, and every field of its outcome is a map by function. */
export function outcomesOf(job: Job, id: string): Record<keyof Outcome, object> {
  const outcomes = job.fun.split(",").map((fun, index) => {
    return [fun, outcomeOf({ ...job, fun, arg: [job.arg[index] ?? []].flat() }, id)] as const;
  });
  const by = (field: keyof Outcome) => Object.fromEntries(outcomes.map(([fun, outcome]) => [fun, outcome[field]]));
  return { return: by("return"), retcode: by("retcode"), success: by("success") };
}
