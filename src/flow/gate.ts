import { Fifo } from "./fifo.ts";

/** Lets a few tasks run at a time, in the order they came. Whoever queues a task counts its memory. */
export class Gate {
  private running = 0;
  private readonly waiting = new Fifo<() => void>();

  constructor(private readonly slots: number) {}

  get idle(): boolean {
    return this.running === 0;
  }

  async run<Result>(task: () => Result | Promise<Result>): Promise<Result> {
    if (this.running < this.slots) this.running++;
    else await new Promise<void>((start) => this.waiting.push(start));
    try {
      return await task();
    } finally {
      const next = this.waiting.shift();
      if (next) next();
      else this.running--;
    }
  }
}
