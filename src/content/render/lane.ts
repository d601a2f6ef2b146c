import { ENTRY_BYTES } from "../../flow/budget.ts";
import { Fifo } from "../../flow/fifo.ts";

/** Enough to keep the thread busy through a long turn of the event loop. */
const WINDOW = 16;
/** After a task as slow as this, a lane sends one at a time, so that other lanes do not wait behind many. */
const SLOW_MS = 50;

export interface Job extends PromiseWithResolvers<unknown> {
  lane: Lane;
  args: unknown;
  bytes: number;
}

/** The tasks of one kind that are not done yet. */
export class Lane {
  readonly waiting = new Fifo<Job>();
  sent = 0;
  bytes = 0;
  /** Whether the present thread has been given the setup. */
  isOpen = false;
  private window = 1;

  constructor(
    readonly number: number,
    readonly task: string,
    readonly setup: unknown,
  ) {}

  add(args: unknown): Job {
    const job = { ...Promise.withResolvers<unknown>(), lane: this, args, bytes: ENTRY_BYTES + sizeOf(args) };
    this.bytes += job.bytes;
    this.waiting.push(job);
    return job;
  }

  next(): Job | undefined {
    const job = this.sent < this.window ? this.waiting.shift() : undefined;
    if (job) this.sent++;
    return job;
  }

  done(job: Job, ms: number): void {
    this.sent--;
    this.bytes -= job.bytes;
    this.window = ms < SLOW_MS ? WINDOW : 1;
  }

  /** Puts jobs that a lost thread never began back at the front. */
  takeBack(jobs: Job[]): void {
    const later = Array.from({ length: this.waiting.length }, () => this.waiting.shift() as Job);
    for (const job of [...jobs, ...later]) this.waiting.push(job);
    this.sent = 0;
    this.isOpen = false;
  }
}

function sizeOf(value: unknown): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  return value instanceof Object ? Object.values(value).reduce((sum: number, part) => sum + sizeOf(part), 0) : 0;
}

/** A view would be cloned together with all the buffer that it lies in. */
export function trimmed(args: unknown): unknown {
  if (args instanceof Uint8Array) return new Uint8Array(args);
  if (!(args instanceof Object) || args.constructor !== Object) return args;
  return Object.fromEntries(Object.entries(args).map(([name, value]) => [name, trimmed(value)]));
}
