import type { Range } from "./prng.ts";

/** How long things take and how much they hold. A run may change these as it goes. */
export interface Conditions {
  /** One way, between machines. */
  networkMs: Range;
  /** One way, within a machine. */
  localMs: Range;
  /** What a connection holds in one direction. Drawn once for each socket. */
  socketBytes: Range;
  /** The chance that a read ends at a random byte. */
  splitChance: number;
  /** Each of these two is drawn twice: before the work, and between the work and its answer. */
  fileMs: Range;
  storeMs: Range;
  rsaMs: Range;
  shellMs: Range;
}

export const USUAL_CONDITIONS: Readonly<Conditions> = {
  networkMs: [0.2, 30],
  localMs: [0.01, 0.5],
  socketBytes: [4096, 512 * 1024],
  splitChance: 0.2,
  fileMs: [0.02, 3],
  storeMs: [0.1, 10],
  rsaMs: [0.5, 5],
  shellMs: [2, 500],
};

/** The kernel writes out unsynced data when it is this old. */
export const WRITEBACK_MS = 30_000;
