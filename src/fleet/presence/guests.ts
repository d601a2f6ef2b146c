/** Sign-ins under an id that is already connected, as by `salt-call`. Each explains one subscription from its address. */
import type { Clock } from "../../io/io.ts";

const SUBSCRIBING_MS = 10_000;

export class Guests {
  /** By address, the first to expire first. */
  private readonly expected = new Map<string, { count: number; until: number }>();

  constructor(private readonly clock: Clock) {}

  expect(address: string): void {
    this.expire();
    const count = (this.expected.get(address)?.count ?? 0) + 1;
    this.expected.delete(address);
    this.expected.set(address, { count, until: this.clock.steady() + SUBSCRIBING_MS });
  }

  /** Says whether one was expected. */
  arrived(address: string): boolean {
    this.expire();
    const guests = this.expected.get(address);
    if (guests && --guests.count === 0) this.expected.delete(address);
    return guests !== undefined;
  }

  private expire(): void {
    for (const [address, { until }] of this.expected) {
      if (until > this.clock.steady()) return;
      this.expected.delete(address);
    }
  }
}
