import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brineRelay, brineTop, startBelow } from "./brine-hosts.ts";
import type { Settings } from "./host.ts";
import type { MasterHost } from "./master-host.ts";
import { MinionHost } from "./minion-host.ts";
import { scratchFolder } from "./scratch.ts";
import { until } from "./until.ts";

/** A top, a relay below it and one below that. Each minion's shell has its id in `$MINION`. */
export class TwoRelayTree {
  readonly top;
  readonly upper;
  readonly lower;
  readonly minions = new Map<string, MinionHost>();

  constructor(ids: Record<"top" | "upper" | "lower", string[]>, settings: Settings = {}) {
    this.top = brineTop(settings);
    this.upper = brineRelay("upper", this.top, { order_masters: true });
    this.lower = brineRelay("lower", this.upper);
    for (const level of ["top", "upper", "lower"] as const) {
      for (const id of ids[level]) {
        const options = { id, master: this[level], env: { MINION: id }, settings: { grains: { level } } };
        this.minions.set(id, new MinionHost({ software: "brine", ...options }));
      }
    }
  }

  minion(id: string): MinionHost {
    const found = this.minions.get(id);
    if (!found) throw new Error(`The tree has no ${id}`);
    return found;
  }

  async start(): Promise<void> {
    const of = (master: MasterHost) => [...this.minions.values()].filter((minion) => minion.master === master);
    await startBelow(await this.top.start(), this.upper, ...of(this.top));
    await startBelow(this.upper, this.lower, ...of(this.upper));
    await startBelow(this.lower, ...of(this.lower));
  }
}

/** A shell command that each minion of a `TwoRelayTree` stays in until it is let go. It prints "done". */
export class Turnstile {
  readonly #folder = scratchFolder();
  readonly command = [
    `cd ${this.#folder}; echo +$MINION >> log`,
    "while [ -e log ] && [ ! -e $MINION ] && [ ! -e all ]; do sleep 0.05; done",
    "echo -$MINION >> log; echo done; exit $(cat $MINION 2>/dev/null || echo 0)",
  ].join("; ");

  /** In order, once for each time that the command began. */
  get started(): string[] {
    return this.#lines().flatMap((line) => (line.startsWith("+") ? [line.slice(1)] : []));
  }

  get mostAtOnce(): number {
    let running = 0;
    return Math.max(0, ...this.#lines().map((line) => (line.startsWith("+") ? ++running : --running)));
  }

  async untilStarted(count: number): Promise<string[]> {
    await until(`the command to start on ${count} minions`, () => this.started.length >= count);
    return this.started;
  }

  release(id: string, exitCode = 0): void {
    writeFileSync(join(this.#folder, id), String(exitCode));
  }

  releaseAll(): void {
    this.release("all");
  }

  #lines(): string[] {
    const log = join(this.#folder, "log");
    return existsSync(log) ? readFileSync(log, "utf8").split("\n").filter(Boolean) : [];
  }
}
