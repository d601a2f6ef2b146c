import type { Clock } from "../../../io/io.ts";

/** Names that are forgotten some time after they were last added. */
export class Recent {
  /** The oldest comes first. */
  private readonly untils = new Map<string, number>();

  constructor(
    private readonly clock: Pick<Clock, "steady">,
    private readonly keepMs: number,
  ) {}

  get size(): number {
    return this.current().size;
  }

  names(): MapIterator<string> {
    return this.current().keys();
  }

  has(name: string): boolean {
    return this.current().has(name);
  }

  add(name: string): void {
    this.take(name);
    this.untils.set(name, this.clock.steady() + this.keepMs);
  }

  /** Removes it, and says whether it was there. */
  take(name: string): boolean {
    return this.current().delete(name);
  }

  private current(): Map<string, number> {
    const now = this.clock.steady();
    for (const [name, until] of this.untils) {
      if (until > now) break;
      this.untils.delete(name);
    }
    return this.untils;
  }
}
