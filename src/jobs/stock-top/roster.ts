import type { Context } from "../../flow/context.ts";

const JOBS_MAX = 2000;
/** The ids of all the jobs may take this share of `brine.memory`. */
const MEMORY_SHARE = 0.1;
const ID_BYTES = 256;

export interface Listed {
  /** As the command knows the job. */
  readonly jid: string;
  /** How many ids it keeps. */
  readonly size: number;
  /** It must then remove itself. */
  close(): void;
}

/** The jobs that are followed for stock commands. With too many, the oldest is left to Salt's timers. */
export class Roster<Job extends Listed> {
  readonly all = new Set<Job>();
  private readonly byJid = new Map<string, Job[]>();

  constructor(private readonly context: Pick<Context, "budget" | "warnings">) {}

  of(jid: string): readonly Job[] {
    return this.byJid.get(jid) ?? [];
  }

  add(job: Job): void {
    this.all.add(job);
    this.byJid.set(job.jid, [...this.of(job.jid), job]);
  }

  remove(job: Job): void {
    this.all.delete(job);
    const others = this.of(job.jid).filter((each) => each !== job);
    if (others.length > 0) this.byJid.set(job.jid, others);
    else this.byJid.delete(job.jid);
  }

  /** Call when a job has grown. The newest always stays. */
  trim(): void {
    const idsMax = (this.context.budget.bytesMax * MEMORY_SHARE) / ID_BYTES;
    let ids = 0;
    for (const { size } of this.all) ids += size;
    for (const oldest of this.all) {
      if (this.all.size === 1 || (this.all.size <= JOBS_MAX && ids <= idsMax)) return;
      ids -= oldest.size;
      oldest.close();
      this.context.warnings.add("left jobs to the salt command's own timers, because too many are open");
    }
  }
}
