import { PROMISES } from "./evidence.ts";
import type { Outcome } from "./simulate.ts";

const BREACHES_SHOWN = 5;

export function describeFailure({ seed, breaches }: Outcome): string {
  const lines = breaches
    .slice(0, BREACHES_SHOWN)
    .map(({ promise, atMs, what }) => `  ${PROMISES[promise]}: ${what} (seen at ${(atMs / 1000).toFixed(3)} s)`);
  return [`Seed ${seed} failed.`, ...lines, `  Replay it, with the journal: bun test/sim/main.ts --seed ${seed}`].join(
    "\n",
  );
}

/** How often each fault and notable path occurred, so that a run which tested nothing shows. */
export class Coverage {
  readonly totals = new Map<string, { times: number; seeds: number }>();

  add({ counts }: Outcome): void {
    for (const [what, times] of counts) {
      const total = this.totals.getOrInsert(what, { times: 0, seeds: 0 });
      total.times += times;
      total.seeds++;
    }
  }

  table(): string {
    const row = (...[times, seeds, what]: unknown[]) =>
      `${String(times).padStart(9)} ${String(seeds).padStart(6)}  ${what}`;
    const sorted = [...this.totals].sort(([a], [b]) => a.localeCompare(b));
    return [row("times", "seeds", ""), ...sorted.map(([what, { times, seeds }]) => row(times, seeds, what))].join("\n");
  }
}
