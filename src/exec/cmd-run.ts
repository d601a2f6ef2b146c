import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import type { ShellResult } from "../io/io.ts";
import { ArgumentError, asText, isRecord, type MinionFunction, outcome } from "./call.ts";

/** Longer delays overflow the runtime's timers. */
const TIMEOUT_MS_MAX = 2 ** 31 - 1;

/** Salt runs commands in the C locale, so that their output can be parsed. */
const C_LOCALE = Object.fromEntries(
  "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION"
    .split(" ")
    .map((category) => [`LC_${category}`, "C"])
    .concat([["LANGUAGE", "C"]]),
);

export const defaultShell = (): string => process.env.SHELL || "/bin/sh";

export const cmdRun: MinionFunction = {
  required: ["cmd"],
  optional: ["cwd"],
  keywordOnly: ["env", "shell", "timeout", "ignore_retcode", "python_shell"],
  async run(args, { processes, outputBytesMax, signal, ranMs = 0 }) {
    if (args.python_shell === false) throw new ArgumentError("python_shell=False is not supported");
    const command = asText(args.cmd, "cmd");
    const shell = asText(args.shell || defaultShell(), "shell");
    const env = { ...C_LOCALE, ...environmentOf(args.env) };
    const deadline = deadlineOf(args.timeout, ranMs);

    const runIn = (cwd: string): Promise<ShellResult | undefined> =>
      processes
        .shell({
          shell,
          command,
          cwd,
          env,
          outputBytesMax,
          signal: AbortSignal.any([signal, deadline]),
        })
        .catch(unlessFolderIsMissing);

    const cwd = asText(args.cwd || homedir(), "cwd");
    let result = isAbsolute(cwd) ? await runIn(cwd) : undefined;
    // A service's account may have no home.
    if (!args.cwd) result ??= await runIn("/");
    if (!result) throw new Error(`Specified cwd '${cwd}' either not absolute or does not exist`);

    // Salt counts this as a success, and a mixed fleet must give one answer.
    if (deadline.aborted) return outcome(`${command} : Timed out after ${args.timeout} seconds`);
    return outcome(outputOf(result), args.ignore_retcode ? 0 : result.status);
  },
};

/** A map, or a list of maps. */
function environmentOf(env: unknown): Record<string, string> {
  const maps = [env || []].flat();
  if (!maps.every(isRecord)) throw new ArgumentError("env must be a map of names to values");
  const entries = maps.flatMap((map) => Object.entries(map));
  return Object.fromEntries(entries.map(([name, value]) => [name, asText(value ?? "", `${name} in env`)]));
}

function deadlineOf(seconds: unknown, ranMs: number): AbortSignal {
  if (!seconds) return new AbortController().signal;
  if (typeof seconds !== "number" || seconds < 0) throw new ArgumentError("timeout must be a number of seconds");
  const leftMs = Math.ceil(seconds * 1000 - ranMs);
  return leftMs > 0 ? AbortSignal.timeout(Math.min(leftMs, TIMEOUT_MS_MAX)) : AbortSignal.abort();
}

function unlessFolderIsMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
}

function outputOf({ output, bytesCut }: ShellResult): string {
  const text = output.toString().trimEnd();
  return bytesCut === 0 ? text : `${text}\n[output cut: ${bytesCut} more bytes were not kept]`;
}
