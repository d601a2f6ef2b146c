import type { Random } from "../../io/io.ts";

const FIRST_MS = 100;

/** How long to wait after this many failures in a row. */
export const backoffMs = (random: Random, failures: number, msMax: number): number =>
  Math.min(msMax, FIRST_MS * 2 ** failures) * (0.5 + random.fraction() / 2);
