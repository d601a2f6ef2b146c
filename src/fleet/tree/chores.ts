import type { Context } from "../../flow/context.ts";
import { Fifo } from "../../flow/fifo.ts";
import type { Pump } from "../../flow/pump.ts";
import { nextTurn } from "../../io/timing.ts";

const STEPS_PER_TURN = 2000;

/** Runs long loops a slice at a time, in order. Each yields after every small step. A short one is done at once. */
export class Chores {
  private readonly waiting = new Fifo<Iterator<void>>();
  private running: Iterator<void> | undefined;
  private readonly pump: Pump;

  constructor({ io, life }: Context) {
    this.pump = life.pump("updating the map of the tree", async () => {
      for (let steps = 0; steps < STEPS_PER_TURN; steps++) {
        this.running ??= this.waiting.shift();
        if (!this.running) return false;
        if (this.running.next().done) this.running = undefined;
      }
      await nextTurn(io.clock);
      return true;
    });
    life.drainUntil(() => this.pump.idle);
  }

  add(chore: Iterator<void>): void {
    this.waiting.push(chore);
    this.pump.wake();
  }
}
