/** Tells from a file's stat whether it may have changed. */
import type { FileStat } from "../../../io/io.ts";

/** File times are coarse, so what has only just changed can change again and look the same. */
export const SETTLED_AFTER_MS = 2_000;

export const stampOf = ({ dev, ino, size, mtimeMs, ctimeMs }: FileStat): string =>
  `${dev} ${ino} ${size} ${mtimeMs} ${ctimeMs}`;

export const isSettled = ({ ctimeMs }: FileStat, nowMs: number): boolean => nowMs - ctimeMs >= SETTLED_AFTER_MS;
