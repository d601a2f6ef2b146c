import type { State } from "../../control/tree/minions-call.ts";
import type { Color } from "../output/colors.ts";

export const STATE_COLORS: Record<State, Color> = { up: "green", down: "boldRed", unknown: "boldYellow" };

// biome-ignore format: a table
const SPANS = [["d", 86_400_000], ["h", 3_600_000], ["min", 60_000], ["s", 1000]] as const;
// biome-ignore format: a table
const SIZES = [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10]] as const;

export const number = (count: number): string => String(count).replaceAll(/\B(?=(\d{3})+$)/g, ",");

export const counted = (count: number, noun: string): string => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** In the largest unit that it has two of. */
export function span(ms: number): string {
  const [unit, size] = SPANS.find(([, size]) => ms >= 2 * size) ?? ["ms", 1];
  return `${Math.floor(Math.max(0, ms) / size)} ${unit}`;
}

/** Two hosts' clocks differ by more than milliseconds. */
export const age = (since: number, now: number): string =>
  now - since < 2000 ? `${Math.floor(Math.max(0, now - since) / 1000)} s` : span(now - since);

export function size(bytes: number): string {
  const found = SIZES.find(([, size]) => bytes >= size);
  return found ? `${(bytes / found[1]).toFixed(1)} ${found[0]}` : `${bytes} B`;
}

export const isoTime = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");

export const placeOf = (path: string[]): string => path.join("/") || "this master";
