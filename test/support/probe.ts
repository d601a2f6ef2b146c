import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./scratch.ts";
import { until } from "./until.ts";

/** Shell commands for `cmd.run` that a test can watch and hold from outside Salt. Each prints "done". */
export class Probe {
  readonly #folder = scratchFolder();
  readonly #runs = join(this.#folder, "runs");
  readonly #released = join(this.#folder, "released");
  readonly #record = `echo $$ >> ${this.#runs}`;

  /** Ends at once. */
  readonly command = `${this.#record}; echo done`;
  /** Ends after `release`, or when the test's folders are removed. */
  readonly heldCommand =
    `${this.#record}; while [ -d ${this.#folder} ] && [ ! -e ${this.#released} ]; do sleep 0.1; done; echo done`;

  /** The shell's process id, for each time that a command has started. */
  get runs(): number[] {
    return existsSync(this.#runs) ? readFileSync(this.#runs, "utf8").split("\n").filter(Boolean).map(Number) : [];
  }

  async untilStarted(times = 1): Promise<void> {
    await until(`the command to start ${times} times`, () => this.runs.length >= times);
  }

  release(): void {
    writeFileSync(this.#released, "");
  }
}
