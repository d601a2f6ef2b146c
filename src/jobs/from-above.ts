import type { Context } from "../flow/context.ts";
import type { IncomingJob, JobReceiver } from "../link/up/job-receiver.ts";
import { Fields } from "../wire/fields.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { Job } from "./job.ts";

/** Resolves, once the job is on disk, with whether there was room for it. */
export type TakeJob = (job: Job) => Promise<boolean>;

export const NO_ROOM = "the store or an outbox is nearly full";

/** Checks jobs from a master, and takes them in order. A job that is refused is reported, and harms no other. */
export function jobsFromAbove({ io, warnings }: Context, take: TakeJob): JobReceiver {
  async function refusalOf(upstream: string, job: IncomingJob): Promise<string | undefined> {
    if (job.deadline <= io.clock.steady()) return "its caller's timeout has passed";
    if (job.load.length === 0) return "it is larger than brine.memory allows";
    try {
      return (await take({ ...job, upstream, load: new Fields(job.load, "a job") })) ? undefined : NO_ROOM;
    } catch (error) {
      if (error instanceof PeerError) return error.message;
      throw error;
    }
  }

  return async (master, jobs) => {
    const taken: boolean[] = [];
    for (const job of jobs) {
      const cause = await refusalOf(master, job);
      if (cause) warnings.add("refused jobs from a master", { master, jid: job.jid.slice(0, 128), cause });
      taken.push(!cause);
    }
    return taken;
  };
}
