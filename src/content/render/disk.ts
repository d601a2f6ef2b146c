/** What the rendering thread asks about files. System calls were a fifth of a pillar's cost. */
import { type Stats, statSync } from "node:fs";
import { isMissing } from "../../io/files.ts";
import { SETTLED_AFTER_MS } from "../files/roots/stamps.ts";

let answers: Map<string, Stats | undefined> | undefined;

/** Within `work`, each path is asked about only once. */
export function withOneLook<Result>(work: () => Result): Result {
  answers = new Map();
  try {
    return work();
  } finally {
    answers = undefined;
  }
}

function look(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Throws if there is no telling, as below a folder that may not be read. */
export const statOf = (path: string): Stats | undefined =>
  answers ? answers.getOrInsertComputed(path, look) : look(path);

/** Whether any later change is sure to show in `isUnchanged`. */
export const isSettled = (stat: Stats): boolean => Date.now() - stat.ctimeMs > SETTLED_AFTER_MS;

export const isUnchanged = (before: Stats, now: Stats): boolean =>
  before.ctimeMs === now.ctimeMs && before.ino === now.ino && before.dev === now.dev && before.size === now.size;
