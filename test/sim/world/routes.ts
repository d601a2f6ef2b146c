import type { Host } from "./host.ts";

/** Packets that wait arrive as soon as the partition heals. Those that vanish must be sent again, ever more slowly. */
export type Fate = "wait" | "vanish";

interface Partition {
  fate: Fate;
  waiting: (() => void)[];
}

/** Which machines can reach which. */
export class Routes {
  private readonly partitions = new Map<Host, Map<Host, Partition>>();

  /** Undefined if a packet gets through. */
  fate(from: Host, to: Host): Fate | undefined {
    return to.powered ? this.partitions.get(from)?.get(to)?.fate : "vanish";
  }

  openBothWays(a: Host, b: Host): boolean {
    return !this.fate(a, b) && !this.fate(b, a);
  }

  /** Only while packets on this route wait. */
  whenChanged(from: Host, to: Host, retry: () => void): void {
    this.partitions.get(from)?.get(to)?.waiting.push(retry);
  }

  set(from: Host, to: Host, fate: Fate | undefined): void {
    const outward = this.partitions.getOrInsertComputed(from, () => new Map());
    const waiting = outward.get(to)?.waiting ?? [];
    if (fate) outward.set(to, { fate, waiting: [] });
    else outward.delete(to);
    for (const retry of waiting) retry();
  }

  healAll(): void {
    for (const [from, outward] of this.partitions) for (const to of outward.keys()) this.set(from, to, undefined);
  }
}
