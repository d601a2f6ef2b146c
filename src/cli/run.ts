import type { ArgsDef } from "citty";
import { loadMasterForTools } from "../config/load.ts";
import { nearest } from "../config/nearest.ts";
import type { MasterSettings } from "../config/settings.ts";
import { ArgumentError, bindArguments } from "../control/runners/arguments.ts";
import { PREPARE_RUN } from "../control/runners/inside/procedures.ts";
import { RUNNERS } from "../control/runners/registry.ts";
import type { Runner, RunnerClient } from "../control/runners/runner.ts";
import { ControlClient } from "../control/socket/client.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { messageOf } from "../observe/message.ts";
import { unpack } from "../wire/msgpack.ts";
import { authFlags, signIn } from "./auth.ts";
import { callerName } from "./caller-name.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { parseJobArguments } from "./job-arguments.ts";
import { createPrinter, outputFlags, printError, printLine } from "./output/printer.ts";
import { document } from "./run/docs.ts";
import { EventStream } from "./run/event-stream.ts";
import { printResult, untilBegun, untilEnded } from "./run/in-master.ts";

// biome-ignore format: a table
const args = {
  runner: { type: "positional", description: "What to run, such as manage.status, followed by its arguments" },
  doc: { type: "boolean", alias: ["d", "documentation"], description: "List the runners, or those whose names begin with RUNNER" },
  timeout: { type: "string", alias: "t", valueHint: "seconds", description: "How long a runner that asks minions waits for them" },
  async: { type: "boolean", description: "Leave the runner to the master, and print the tag of its events" },
  "show-jid": { type: "boolean", description: "Print the jid of a runner of Salt's before it begins" },
  "no-parse": { type: "string", valueHint: "names", description: "Keywords whose values stay text, with commas between" },
  ...outputFlags,
  ...authFlags,
  ...configFlags,
} as const satisfies ArgsDef;

const warn = (text: string): void => printError(`brine run: ${text}`);

export default defineCommand({
  meta: { name: "run", description: "Run one of Brine's or Salt's runners on the master on this host" },
  args,
  async run({ flags, positionals: [name, ...words] }) {
    async function reach() {
      const settings = loadMasterForTools(flags["config-dir"]);
      const options = { away: (cause: string) => warn(`${cause}; waiting for it`), ...(await signIn(flags, settings)) };
      return { settings, connect: () => new ControlClient({ clock, network }, settings.sock_dir, options) };
    }
    if (flags.doc) {
      if (await document(name ?? "", async () => (await reach()).connect(), warn)) return 0;
      throw new UsageError(`no such runner: ${name}${adviceFor(name ?? "")}`);
    }
    if (name === undefined) throw new UsageError("RUNNER is missing; -d lists them");
    if (!name.includes(".")) throw new UsageError(`no such runner: ${name}${adviceFor(name) || "; -d lists them"}`);
    const arg = parseJobArguments(words, flags["no-parse"]?.split(/\s*,\s*/));
    const runner = RUNNERS.get(name);
    const bound = runner && argumentsFor(runner, arg);
    const timeout = secondsIn(flags.timeout);
    const { settings, connect } = await reach();
    const print = createPrinter(flags, settings);

    if (runner && bound && !flags.async) {
      const { value, out, failed } = await runner.run(clientFor(connect(), settings, timeout), bound);
      if (value) print(value, { out });
      return failed ? 1 : 0;
    }
    const asked = { fun: name, arg, user: callerName(), timeout };
    const prepared = await connect()
      .call(PREPARE_RUN, asked)
      .catch((error) => Promise.reject(new Error(messageOf(error) + adviceFor(name))));
    if ("lacking" in prepared) {
      throw new UsageError(prepared.lacking + (adviceFor(name) || `; built in are ${[...RUNNERS.keys()].join(", ")}`));
    }
    const { jid, tag } = prepared;
    if (flags["show-jid"]) printLine(`jid: ${jid}`);
    const ended = flags.async ? await untilBegun(connect(), jid) : await untilEnded(connect, jid, print);
    if (ended?.error) throw ended.misused ? new UsageError(ended.error + adviceFor(name)) : new Error(ended.error);
    if (flags.async || !ended) {
      warn(`running under the tag ${tag}`);
      return 0;
    }
    printResult(ended, print);
    return ended.retcode;
  },
});

function clientFor(control: ControlClient, settings: MasterSettings, timeout = settings.timeout): RunnerClient {
  const events = new EventStream(settings.sock_dir, warn);
  return {
    clock,
    timers: { ...settings, timeout },
    warn,
    call: (procedure, args) => control.call(procedure, args),
    status: () => control.ask(() => ({ cmd: "status" })),
    listen: (take) => events.listen(take),
    show: (event, pretty) => events.show(event, pretty),
  };
}

function adviceFor(name: string): string {
  const meant = RUNNERS.has(name) ? undefined : nearest(name, [...RUNNERS.keys()]);
  return meant ? `; did you mean ${meant}?` : "";
}

function argumentsFor(runner: Runner, arg: Buffer): Record<string, unknown> {
  try {
    return bindArguments(runner, unpack(arg) as unknown[]);
  } catch (error) {
    throw error instanceof ArgumentError ? new UsageError(error.message) : error;
  }
}

function secondsIn(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) <= 86_400) return Number(text);
  throw new UsageError(`--timeout takes a number of seconds, up to a day, not "${text}"`);
}
