import type { Random } from "../../../src/io/io.ts";

export type Range = readonly [low: number, high: number];

/** A counter put through an integer hash. It is not secure, and need not be. */
export class Prng implements Random {
  private counter: number;
  /** Keeps two generators apart even where their counters overlap. */
  private readonly stream: number;

  constructor(seed: number) {
    this.counter = scramble(seed);
    this.stream = scramble(this.counter + 1);
  }

  /** A generator of its own, so that one part's draws do not shift another's. */
  fork(): Prng {
    return new Prng(this.word());
  }

  fraction(): number {
    return this.word() / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.fraction() < probability;
  }

  /** Both ends are included. */
  integer(low: number, high: number): number {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  /** Mostly near the low end, with a long tail, as latencies are. */
  skewed([low, high]: Range): number {
    const fraction = this.fraction();
    return low + (high - low) * fraction * fraction * fraction;
  }

  pick<Item>(items: readonly Item[]): Item {
    if (items.length === 0) throw new Error("there is nothing to pick from");
    return items[this.integer(0, items.length - 1)] as Item;
  }

  bytes(count: number): Buffer {
    const bytes = Buffer.allocUnsafe(count);
    for (let index = 0; index < count; index++) bytes[index] = this.word();
    return bytes;
  }

  private word(): number {
    this.counter = (this.counter + 0x9e3779b9) | 0;
    return scramble(scramble(this.counter) ^ this.stream);
  }
}

function scramble(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
