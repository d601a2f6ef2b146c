import type { Clock } from "../io/io.ts";

/** A token bucket for each name, kept as the moment at which it will be full again. */
export class RateLimit {
  private readonly fullAt = new Map<string, number>();
  private readonly msPerToken: number;

  constructor(
    private readonly clock: Clock,
    perSecond: number,
    private readonly burst: number,
  ) {
    this.msPerToken = 1000 / perSecond;
  }

  /** While there is one token, any number may be taken, and the rest are owed. */
  admits(name: string, tokens = 1): boolean {
    const now = this.clock.steady();
    const owedMs = Math.max(0, (this.fullAt.get(name) ?? now) - now);
    if (owedMs > (this.burst - 0.5) * this.msPerToken) return false;
    this.fullAt.set(name, now + owedMs + tokens * this.msPerToken);
    return true;
  }

  /** A full bucket needs no entry. */
  forgetIdle(): void {
    const now = this.clock.steady();
    for (const [name, fullAt] of this.fullAt) if (fullAt <= now) this.fullAt.delete(name);
  }
}
