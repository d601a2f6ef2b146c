/** Steps at one instant beyond which the code under test is taken to be spinning. */
const STEPS_PER_INSTANT_MAX = 200_000;

export interface Task {
  readonly atMs: number;
  readonly order: number;
  /** Clear it to cancel the task. */
  run: (() => void) | undefined;
}

const precedes = (a: Task, b: Task): boolean => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/**
 * Resolves when every promise chain has gone as far as it can. This costs under 2 µs. `drainMicrotasks` from bun:jsc
 * saves one of those, but never lets the runtime report a rejection or time a test out.
 */
const settled = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** Virtual time. Tasks run one at a time, in order of time and then of creation. */
export class Scheduler {
  /** Since the world began. */
  nowMs = 0;
  steps = 0;
  private created = 0;
  private readonly heap: Task[] = [];

  after(ms: number, run: () => void): Task {
    return this.at(this.nowMs + ms, run);
  }

  at(atMs: number, run: () => void): Task {
    const { heap } = this;
    const task = { atMs: Math.max(atMs, this.nowMs), order: this.created++, run };
    let index = heap.length;
    while (index > 0) {
      const above = (index - 1) >> 1;
      const parent = heap[above] as Task;
      if (precedes(parent, task)) break;
      heap[index] = parent;
      index = above;
    }
    heap[index] = task;
    return task;
  }

  /** Runs until `done`, which is asked after each step, or for `ms`. A task that throws ends the run. */
  async run(ms: number, done?: () => unknown): Promise<void> {
    const endMs = this.nowMs + ms;
    let stepsThisInstant = 0;
    await settled();
    while (!done?.()) {
      const task = this.takeDue(endMs);
      if (!task?.run) {
        this.nowMs = endMs;
        return;
      }
      stepsThisInstant = task.atMs > this.nowMs ? 0 : stepsThisInstant + 1;
      if (stepsThisInstant > STEPS_PER_INSTANT_MAX) throw new Error(`time stands still at ${this.nowMs} ms`);
      this.nowMs = task.atMs;
      this.steps++;
      task.run();
      await settled();
    }
  }

  private takeDue(endMs: number): Task | undefined {
    for (let first = this.heap[0]; first && first.atMs <= endMs; first = this.heap[0]) {
      this.removeFirst();
      if (first.run) return first;
    }
    return undefined;
  }

  private removeFirst(): void {
    const { heap } = this;
    const last = heap.pop() as Task;
    if (heap.length === 0) return;
    let index = 0;
    for (let below = 1; below < heap.length; below = 2 * index + 1) {
      if (below + 1 < heap.length && precedes(heap[below + 1] as Task, heap[below] as Task)) below++;
      const child = heap[below] as Task;
      if (precedes(last, child)) break;
      heap[index] = child;
      index = below;
    }
    heap[index] = last;
  }
}
