/** What a render may use. Rendering is synchronous, so one meter serves whatever runs now. */
import { Opaque, type Value } from "../../python/value.ts";
import { LimitExceeded } from "./failures.ts";

export interface Limits {
  /** A step is a statement, an item that is visited or made, or 16 characters that are. */
  steps: number;
  /** Of calls and imports, and of lists and dicts within each other. */
  depth: number;
  /** Characters in a string or in the output, and items in a list. */
  size: number;
  /** Called every few thousand steps, to throw if time or memory has run out. */
  check?: () => void;
}

export const DEFAULT_LIMITS: Limits = { steps: 20_000_000, depth: 200, size: 16 * 1024 * 1024 };

const STEPS_BETWEEN_CHECKS = 4096;
const CHARACTERS_PER_STEP = 16;

let limits: Limits | undefined;
let steps = 0;
let nextCheck = 0;
let depth = 0;

/** All the renders within `work` share these limits. Within another such call, the outer limits hold. */
export function withinLimits<Result>(given: Limits, work: () => Result): Result {
  if (limits) return work();
  [limits, steps, nextCheck, depth] = [given, 0, 0, 0];
  try {
    return work();
  } finally {
    limits = undefined;
  }
}

export function spend(count: number): void {
  steps += count;
  if (steps < nextCheck || !limits) return;
  if (steps > limits.steps) throw new LimitExceeded(`the render takes over ${limits.steps} steps`);
  limits.check?.();
  nextCheck = Math.min(steps + STEPS_BETWEEN_CHECKS, limits.steps);
}

export function checkSize(size: number): void {
  const most = (limits ?? DEFAULT_LIMITS).size;
  if (size > most) throw new LimitExceeded(`a text or list is longer than ${most}`);
}

/** Call these before making a text or list whose size a template chooses. */
export function spendOnText(length: number): void {
  checkSize(length);
  spend(length / CHARACTERS_PER_STEP);
}

export function spendOnItems(count: number): void {
  checkSize(count);
  spend(count);
}

export function deeper<Result>(work: () => Result): Result {
  checkDepth(depth + 1);
  depth++;
  try {
    return work();
  } finally {
    depth--;
  }
}

export function checkDepth(level: number): void {
  const most = (limits ?? DEFAULT_LIMITS).depth;
  if (level > most) throw new LimitExceeded(`calls, imports or values are nested over ${most} deep`);
}

/**
 * Pays for a walk through the whole value, and shows `visit` each part that is an object. Call it before code that
 * counts nothing: a small list can hold itself, or hold another a billion times over.
 */
export function weigh(root: Value, visit?: (part: Value & object) => void): void {
  let size = 0;
  function walk(value: Value, level: number): void {
    const length = typeof value === "string" ? value.length : value instanceof Opaque ? value.weight : 0;
    size += 1 + length;
    checkSize(size);
    spend(1 + length / CHARACTERS_PER_STEP);
    if (typeof value !== "object" || value === null) return;
    visit?.(value);
    if (value instanceof Opaque) return;
    checkDepth(level);
    if (value instanceof Map) for (const key of value.keys()) walk(key, level + 1);
    for (const item of value.values()) walk(item, level + 1);
  }
  walk(root, 1);
}
