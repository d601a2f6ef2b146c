/**
 * Matching counts its work in steps of about 10 ns. A count, unlike a clock, gives the same answer on a busy machine,
 * on a small minion and in the simulator.
 */

/** For one minion, which is judged without a pause. */
export const STEPS_MAX = 400_000;

export class Exhausted extends Error {}

export class Effort {
  /** On the minion that is being judged. */
  steps = 0;

  readonly spend = (steps: number): void => {
    this.steps += steps;
    if (this.steps > STEPS_MAX) throw new Exhausted();
  };
}
