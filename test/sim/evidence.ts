/** What outsiders saw during a run. The actors write it, and the judge reads it. Times are the world's. */
import type { Tally } from "../../src/jobs/tally.ts";
import type { Lifetime } from "./lifetime.ts";

export const PROMISES = {
  kept: "promise 1, an acknowledged return is never lost",
  once: "promise 2, once and in time",
  bounded: "promise 3, memory and disk are bounded",
  counted: "promise 4, nothing is dropped in silence",
  healing: "promise 5, links heal",
  known: "promise 6, the top knows its fleet",
  scoped: "promise 7, a peer speaks only for itself",
  revoked: "a deleted minion reads no later job",
  stopping: "promise 8, stopping is clean",
  sound: "Brine meets no fault of its own",
} as const;

export type PromiseName = keyof typeof PROMISES;

export interface Breach {
  promise: PromiseName;
  atMs: number;
  what: string;
}

export interface Job {
  /** Unique, so it names the job wherever its jid differs. */
  command: string;
  asker: string;
  minions: string[];
  runMs: number;
  /** A return repeats its job's arguments. */
  inputBytes: number;
  outputBytes: number;
  askedAtMs: number;
  deadlineMs: number;
  /** Once the master has said that it took the job. */
  jid?: string;
  /** Whether it is kept for peers that are away. */
  kept: boolean;
  /** What its caller had been told when its wait ended. */
  told?: { atMs: number; tally: Tally };
}

export interface Execution {
  job: Job;
  minion: string;
  startedAtMs: number;
  ended?: { atMs: number; output: string; cut: boolean };
  /** A Brine minion's process. */
  lifetime?: Lifetime;
  /** A stock minion has had its reply. */
  acknowledged?: boolean;
}

/** Events written to one master's socket, in order, on one connection. */
export interface Burst {
  origin: string;
  writtenAtMs: number;
  tags: string[];
}

/** One connection to a master's event socket. */
export interface Reading {
  master: string;
  /** A witness reads all the time, and the others stall. */
  witness: boolean;
  openedAtMs: number;
  /** The workload's events by their tags, and its returns by `returnName`, in order of arrival. */
  seen: string[];
  /** What the master told it that it had missed. */
  dropped: number;
}

export interface Status {
  brine_peers: number;
  event_readers: number;
  uplinks: { master: string; state: string; cause?: string }[];
  queues: Record<string, { bytes: number; peak: number; limit: number }>;
}

export const returnName = (command: string, minion: string): string => `${command} from ${minion}`;

export class Evidence {
  readonly jobs = new Map<string, Job>();
  /** By `returnName`. */
  readonly executions = new Map<string, Execution>();
  readonly bursts: Burst[] = [];
  readonly readings: Reading[] = [];
  readonly breaches: Breach[] = [];
  /** How often each fault and notable path occurred. */
  readonly counts = new Map<string, number>();

  constructor(private readonly clock: { nowMs: number }) {}

  breach(promise: PromiseName, what: string): void {
    if (this.breaches.some((known) => known.what === what)) return;
    this.breaches.push({ promise, atMs: this.clock.nowMs, what });
  }

  count(what: string, times = 1): void {
    if (times > 0) this.counts.set(what, (this.counts.get(what) ?? 0) + times);
  }
}
