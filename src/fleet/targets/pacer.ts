import type { Clock } from "../../io/io.ts";

/** Two or three milliseconds. See `effort.ts`. */
const SLICE_STEPS = 200_000;

/** Shares one slice of each loop turn among all who match, in turn, so that many small matches stall no more than one. */
export class Pacer {
  private steps = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly clock: Pick<Clock, "soon">) {}

  /** Whether to `pause` before doing more. */
  get spent(): boolean {
    return this.steps >= SLICE_STEPS;
  }

  spend(steps: number): void {
    this.steps += steps;
  }

  pause(): Promise<void> {
    return new Promise((resume) => {
      if (this.waiting.push(resume) === 1) this.clock.soon(() => this.nextTurn());
    });
  }

  private nextTurn(): void {
    this.steps = 0;
    this.waiting.shift()?.();
    if (this.waiting.length > 0) this.clock.soon(() => this.nextTurn());
  }
}
