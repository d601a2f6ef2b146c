import type { Subprocess } from "bun";
import type { Outcome } from "./command.ts";
import { BRINE, type Host } from "./host.ts";
import { type Environment, superviseGroup } from "./process-group.ts";
import { until } from "./until.ts";

/** A command that a test watches while it runs. It leads a process group, as it would under a shell. */
export class RunningCommand {
  readonly outcome: Promise<Outcome>;
  readonly printed = { stdout: "", stderr: "" };
  readonly child: Subprocess<"ignore", "pipe", "pipe">;

  constructor(argv: string[], env?: Environment) {
    const child = Bun.spawn(argv, {
      stdio: ["ignore", "pipe", "pipe"],
      env: { ...process.env, ...env },
      detached: true,
    });
    this.child = child;
    const ended = Promise.all([superviseGroup(child), this.#collect("stdout"), this.#collect("stderr")]);
    this.outcome = ended.then(([code]) => ({ command: argv.join(" "), code, ...this.printed }));
  }

  static on(host: Host, verb: string, args: string[] = []): RunningCommand {
    return new RunningCommand([...BRINE, verb, "-c", host.configDir, ...args]);
  }

  async untilPrinted(text: string): Promise<void> {
    await until(`a command to print "${text}"`, () => (this.printed.stdout + this.printed.stderr).includes(text)).catch(
      (error) => {
        throw new Error(`${error.message}\n--- the command\n${this.printed.stdout}${this.printed.stderr}`);
      },
    );
  }

  [Symbol.dispose](): void {
    this.child.kill("SIGKILL");
  }

  async #collect(stream: "stdout" | "stderr"): Promise<void> {
    for await (const text of this.child[stream].pipeThrough(new TextDecoderStream())) this.printed[stream] += text;
  }
}
