import { constants } from "node:os";
import type { Children, Processes, ShellCommand } from "../../../src/io/io.ts";
import type { Conditions } from "./conditions.ts";
import type { Life } from "./life.ts";

/** How a command goes. By default it succeeds and prints its own text, and `sleep N` at its start takes N seconds. */
export interface ShellPlan {
  ms?: number;
  output?: string | Uint8Array;
  status?: number;
}

export function fakeProcesses(
  life: Life,
  conditions: Conditions,
  started: (command: ShellCommand) => ShellPlan | undefined,
): Processes {
  return {
    shell: (request) =>
      new Promise((resolve) => {
        if (!life.alive) return;
        const { command, signal, outputBytesMax } = request;
        const plan = started(request) ?? {};
        const sleepMs = 1000 * Number(/^sleep (\d+(\.\d+)?)/.exec(command)?.[1] ?? 0);
        // The runtime keeps a signal that has a listener, and with it the whole world.
        const forget = (): void => {
          signal.removeEventListener("abort", abort);
          life.atEnd.delete(forget);
        };
        life.atEnd.add(forget);
        const finish = (output: Buffer, status: number): void => {
          forget();
          const kept = output.subarray(0, outputBytesMax);
          resolve({ output: kept, bytesCut: output.length - kept.length, status });
        };
        const cancel = life.after(plan.ms ?? sleepMs + life.prng.skewed(conditions.shellMs), () =>
          finish(Buffer.from(plan.output ?? command), plan.status ?? 0),
        );
        const abort = (): void => {
          cancel();
          life.after(life.prng.skewed(conditions.localMs), () => finish(Buffer.alloc(0), -constants.signals.SIGTERM));
        };
        if (signal.aborted) abort();
        else signal.addEventListener("abort", abort);
      }),
  };
}

function noPrograms(): never {
  throw new Error("a simulated machine has no programs");
}

export const NO_CHILDREN: Children = { spawn: noPrograms, adopt: noPrograms };
