/** Steps bound memory only loosely: one of them may make an int of a thousand digits. So the heap is watched too. */
import { fullGC, heapSize } from "bun:jsc";
import { LimitExceeded } from "../jinja/failures.ts";

/** Of this thread's own heap, caches included. */
const HEAP_MIB_MAX = 256;
/** A look can take a millisecond, which most tasks do not. */
const LOOK_EVERY_MS = 25;

const isFull = (): boolean => heapSize() > HEAP_MIB_MAX * 1024 * 1024;

/** Gives the check for a task that begins now. */
export function watchHeap(): () => void {
  let lookedAt = performance.now();
  return () => {
    if (performance.now() - lookedAt < LOOK_EVERY_MS) return;
    // Some of it may be what earlier tasks left.
    if (isFull()) fullGC();
    if (isFull()) throw new LimitExceeded(`the render takes over ${HEAP_MIB_MAX} MiB of memory`);
    lookedAt = performance.now();
  };
}
