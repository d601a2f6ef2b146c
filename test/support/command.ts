import { type Environment, signalGroup, superviseGroup } from "./process-group.ts";

export interface Outcome {
  command: string;
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  timeoutMs?: number;
  env?: Environment;
}

/** Runs a command to its end. Any exit code is an outcome; only running out of time throws. */
export async function run(argv: string[], { timeoutMs = 120_000, env }: RunOptions = {}): Promise<Outcome> {
  const child = Bun.spawn(argv, { stdio: ["ignore", "pipe", "pipe"], env: { ...process.env, ...env }, detached: true });
  let timedOut = false;
  const timer = setTimeout(() => {
    timedOut = true;
    signalGroup(child.pid, "SIGKILL");
  }, timeoutMs);
  const [code, stdout, stderr] = await Promise.all([superviseGroup(child), child.stdout.text(), child.stderr.text()]);
  clearTimeout(timer);
  const outcome = { command: argv.join(" "), code, stdout, stderr };
  if (timedOut) throw new Error(`Killed after ${timeoutMs} ms: ${describeOutcome(outcome)}`);
  return outcome;
}

export function describeOutcome({ command, code, stdout, stderr }: Outcome): string {
  return `${command} (exit ${code})\n${stdout.slice(-2000)}${stderr.slice(-2000)}`;
}

export function succeeded(outcome: Outcome): Outcome {
  if (outcome.code !== 0) throw new Error(`Failed: ${describeOutcome(outcome)}`);
  return outcome;
}

/** Merges the objects that `--out=json` printed: one per minion, each starting on a line of its own. */
export function printedJson<Value = unknown>(outcome: Outcome): Record<string, Value> {
  try {
    return Object.assign({}, ...outcome.stdout.split(/^(?=\{)/m).map((text) => JSON.parse(text)));
  } catch {
    throw new Error(`Not JSON: ${describeOutcome(outcome)}`);
  }
}
