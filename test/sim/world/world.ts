/**
 * A fake outside world: machines, a network and virtual time, on one thread, all decided by one seed.
 *
 * Ciphertext holds real randomness, so nothing here may depend on the content of what it carries, only on lengths.
 */
import type { ShellCommand } from "../../../src/io/io.ts";
import { type Conditions, USUAL_CONDITIONS } from "./conditions.ts";
import { Journal } from "./journal.ts";
import { pooledKey } from "./keys.ts";
import { Machine } from "./machine.ts";
import { Internet } from "./network.ts";
import { Prng } from "./prng.ts";
import type { ShellPlan } from "./processes.ts";
import { Scheduler } from "./scheduler.ts";

const PATIENCE_MS = 600_000;

type Falsy = false | 0 | "" | null | undefined;

export class World implements Disposable {
  readonly scheduler = new Scheduler();
  readonly journal = new Journal(this.scheduler);
  readonly machines = new Map<string, Machine>();
  readonly prng: Prng;
  readonly conditions: Conditions;
  readonly network: Internet;
  /** Hears of each command as it starts, and may say how it goes. */
  // biome-ignore lint/suspicious/noConfusingVoidType: an observer need not return anything
  onShell: (machine: Machine, command: ShellCommand) => ShellPlan | void = () => {};
  private keys = 0;

  constructor(
    readonly seed: number,
    conditions: Partial<Conditions> = {},
  ) {
    this.prng = new Prng(seed);
    this.conditions = { ...USUAL_CONDITIONS, ...conditions };
    this.network = new Internet(this);
  }

  get nowMs(): number {
    return this.scheduler.nowMs;
  }

  /** The machine of this name, which is made at the first call. */
  machine(name: string): Machine {
    return this.machines.getOrInsertComputed(name, () => {
      const machine = new Machine(name, this);
      this.network.names.set(name, machine);
      return machine;
    });
  }

  /** A private key that nothing else in this world has. */
  newKey(): string {
    return pooledKey(this.keys++);
  }

  /** Does something from outside every process, such as a fault. */
  after(ms: number, run: () => void): void {
    this.scheduler.after(ms, run);
  }

  run(ms: number): Promise<void> {
    return this.scheduler.run(ms);
  }

  /** Runs until `condition`, which is asked after every step, gives something truthy, and returns that. */
  async until<Value>(what: string, condition: () => Value | Falsy, patienceMs = PATIENCE_MS): Promise<Value> {
    let value: Value | Falsy;
    await this.scheduler.run(patienceMs, () => {
      value = condition();
      return value;
    });
    if (value) return value;
    throw new Error(`Seed ${this.seed} waited ${patienceMs} ms for ${what}\n${this.journal.text(40)}`);
  }

  /** Runs until `work` settles. Time passes only during a run, so a bare `await` would wait for ever. */
  async finish<Result>(work: Promise<Result>, patienceMs = PATIENCE_MS): Promise<Result> {
    let settled = false;
    const note = (): void => {
      settled = true;
    };
    work.then(note, note);
    await this.until("a promise to settle", () => settled, patienceMs);
    return work;
  }

  /** Frees the databases, whose memory the garbage collector does not see. */
  [Symbol.dispose](): void {
    for (const machine of this.machines.values()) machine.kill();
  }
}
