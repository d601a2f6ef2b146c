import { loadMasterForTools } from "../config/load.ts";
import { nearest } from "../config/nearest.ts";
import { ArgumentError, bindArguments, signatureOf } from "../control/runners/arguments.ts";
import { RUNNERS } from "../control/runners/registry.ts";
import type { Runner, RunnerClient } from "../control/runners/runner.ts";
import { ControlClient } from "../control/socket/client.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { unpack } from "../wire/msgpack.ts";
import { authFlags, signIn } from "./auth.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { parseJobArguments } from "./job-arguments.ts";
import { createPrinter, outputFlags, printError, printLine } from "./output/printer.ts";
import { EventStream } from "./run/event-stream.ts";

// biome-ignore format: a table
const args = {
  runner: { type: "positional", description: "What to run, such as manage.status, followed by its arguments" },
  doc: { type: "boolean", alias: "d", description: "List the runners, or those whose names begin with RUNNER" },
  timeout: { type: "string", alias: "t", valueHint: "seconds", description: "How long a runner that asks minions waits for them" },
  ...outputFlags,
  ...authFlags,
  ...configFlags,
} as const;

const warn = (text: string): void => printError(`brine run: ${text}`);

export default defineCommand({
  meta: { name: "run", description: "Ask the master on this host about its jobs and minions" },
  args,
  async run({ flags, positionals: [name, ...words] }) {
    if (flags.doc) return document(name ?? "");
    const runner = findRunner(name);
    const bound = argumentsFor(runner, words);
    const asked = secondsIn(flags.timeout);
    const settings = loadMasterForTools(flags["config-dir"]);
    const print = createPrinter(flags, settings);

    const options = { away: (cause: string) => warn(`${cause}; waiting for it`), ...(await signIn(flags, settings)) };
    const control = new ControlClient({ clock, network }, settings.sock_dir, options);
    const events = new EventStream(settings.sock_dir, warn);
    const client: RunnerClient = {
      clock,
      timers: { ...settings, timeout: asked ?? settings.timeout },
      warn,
      call: (procedure, args) => control.call(procedure, args),
      status: () => control.ask(() => ({ cmd: "status" })),
      listen: (take) => events.listen(take),
      show: (event, pretty) => events.show(event, pretty),
    };
    const { value, out, failed } = await runner.run(client, bound);
    if (value) print(value, { out });
    return failed ? 1 : 0;
  },
});

function findRunner(name: string | undefined): Runner {
  if (name === undefined) throw new UsageError("RUNNER is missing; -d lists them");
  const runner = RUNNERS.get(name);
  if (runner) return runner;
  const known = [...RUNNERS.keys()];
  const meant = nearest(name, known);
  const advice = meant ? `did you mean ${meant}?` : `there are ${known.join(", ")}`;
  throw new UsageError(`no such runner: ${name}; ${advice}`);
}

function argumentsFor(runner: Runner, words: string[]): Record<string, unknown> {
  try {
    return bindArguments(runner, unpack(parseJobArguments(words)) as unknown[]);
  } catch (error) {
    throw error instanceof ArgumentError ? new UsageError(error.message) : error;
  }
}

function secondsIn(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) <= 86_400) return Number(text);
  throw new UsageError(`--timeout takes a number of seconds, up to a day, not "${text}"`);
}

function document(start: string): number {
  const runners = [...RUNNERS.values()].filter(({ name }) => name.startsWith(start));
  for (const runner of runners.length > 0 ? runners : [findRunner(start)]) {
    printLine(`${`${runner.name} ${signatureOf(runner)}`.trimEnd()}\n    ${runner.description}`);
  }
  return 0;
}
