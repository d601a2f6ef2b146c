#!/usr/bin/env bun
import { description, version } from "../package.json";
import { type Command, UsageError } from "./cli/command.ts";
import { compiledOr } from "./cli/compiled.ts";
import { printable } from "./cli/output/printable.ts";
import { messageOf } from "./observe/message.ts";

/** As Salt's commands exit. They keep 2 for "no minion matched". */
const EXIT_USAGE = 64;

const DAEMONS = ["master", "syndic", "minion"];

/** Each is loaded only when asked for, so that a short command does not wait for a daemon's code. */
const COMMANDS = new Map<string, () => Promise<{ default: Command }>>([
  ["master", () => compiledOr("master", () => import("./cli/master.ts"))],
  ["syndic", () => compiledOr("syndic", () => import("./cli/syndic.ts"))],
  ["minion", () => compiledOr("minion", () => import("./cli/minion.ts"))],
  ["check", () => import("./cli/check.ts")],
  ["restart", () => import("./cli/restart.ts")],
  ["exec", () => compiledOr("exec", () => import("./cli/exec.ts"))],
  ["key", () => import("./cli/key.ts")],
  ["run", () => import("./cli/run.ts")],
  ["tree", () => import("./cli/tree.ts")],
  ["events", () => import("./cli/events.ts")],
  ["demo", () => import("./cli/demo.ts")],
]);

async function dispatch(verb: string, words: string[]): Promise<number> {
  if (verb === "--version" || verb === "-V") {
    process.stdout.write(`brine ${version}\n`);
    return 0;
  }
  if (verb === "--help" || verb === "-h") {
    const commands = await Array.fromAsync(COMMANDS.values(), async (load) => (await load()).default.meta);
    process.stdout.write((await import("./cli/help.ts")).overview(description, commands));
    return 0;
  }
  const load = COMMANDS.get(verb);
  const later = verb.startsWith("-") && words.find((word) => COMMANDS.has(word));
  if (later) throw new UsageError(`the command comes first, as in: brine ${later} ${verb} ...`);
  if (!load) throw new UsageError(`no such command: ${verb}`);
  if (DAEMONS.includes(verb)) (await import("./cli/runtime.ts")).tuneRuntime(verb);
  return (await load()).default.execute(words);
}

function report(verb: string, error: unknown): number {
  const name = COMMANDS.has(verb) ? `brine ${verb}` : "brine";
  const message = messageOf(error).split("\n").map(printable).join("\n");
  // A compiled command has its own copy of the class.
  const misused = error instanceof Error && error.name === UsageError.name;
  process.stderr.write(`${name}: ${message}${misused ? ` (see ${name} --help)` : ""}\n`);
  return misused ? EXIT_USAGE : 1;
}

/** Exiting drops what a pipe has not yet taken, and in Bun only `end` waits for that. */
const flushed = (stream: NodeJS.WriteStream): Promise<void> => new Promise((resolve) => stream.end(resolve));

const [verb = "--help", ...words] = process.argv.slice(2);

// A reader such as `head` closes the pipe once it has seen enough, which is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  process.exit(error.code === "EPIPE" ? 0 : report(verb, error));
});

const code = await dispatch(verb, words).catch((error) => report(verb, error));
await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
process.exit(code);
