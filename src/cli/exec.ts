import { userInfo } from "node:os";
import { loadMasterForTools } from "../config/load.ts";
import { Caller } from "../control/caller.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { describeAbsence } from "../jobs/absence.ts";
import type { Tally } from "../jobs/tally.ts";
import { TIMEOUT_MS_MAX } from "../link/salt-protocol.ts";
import { Fields } from "../wire/fields.ts";
import { NIL, pack, packMap, spliceMap } from "../wire/msgpack.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { parseJobArguments } from "./job-arguments.ts";
import { createPrinter, outputFlags, type Printer, printError, printLine } from "./output/printer.ts";
import { untilSignalled } from "./signals.ts";

const EXIT = { success: 0, failed: 1, unmatched: 2 };

// biome-ignore format: a table
const args = {
  target: { type: "positional", required: true, description: "A glob of minion ids, or with -L a list of them" },
  function: { type: "positional", required: true, description: "What to run, followed by its arguments" },
  list: { type: "boolean", alias: "L", description: "The target is a list of ids, with commas between" },
  timeout: { type: "string", alias: "t", valueHint: "seconds", description: "How long to wait before asking late minions if they are still busy" },
  ttl: { type: "string", valueHint: "seconds", description: "Keep the job this long for relays and Brine minions that are away" },
  async: { type: "boolean", description: "Print the job's id, and do not wait" },
  ...outputFlags,
  ...configFlags,
} as const;

export default defineCommand({
  meta: { name: "exec", description: "Run a function on minions" },
  args,
  async run({ flags, positionals }) {
    const print = createPrinter(flags);
    const [asked, ttl] = [secondsIn("--timeout", flags.timeout), secondsIn("--ttl", flags.ttl)];
    const target = flags.list
      ? { tgt_type: "list", tgt: flags.target.split(/[,\s]+/).filter(Boolean) }
      : { tgt: flags.target };
    const load = packMap({ fun: flags.function, ...target }, { arg: parseJobArguments(positionals.slice(2)) });
    const settings = loadMasterForTools(flags["config-dir"]);
    const timeout = asked ?? settings.timeout;

    const away = (cause: string): void => printError(`brine exec: ${cause}; waiting for it`);
    const caller = new Caller({ clock, network }, { ...settings, timeout }, callerName(), { away });
    const jid = await caller.publish(load, ttl);
    if (jid === null) {
      printLine("No minions matched the target. No command was sent, no jid was assigned.");
      return EXIT.unmatched;
    }
    if (flags.async) {
      printLine(`Executed command with job ID: ${jid}`);
      return EXIT.success;
    }

    let failed = false;
    const wait = caller.wait(jid);
    const waiting = (async () => {
      while (!wait.done) {
        for (const { minion, body } of (await wait.next()).returns) {
          const result = new Fields(body, "a return");
          failed ||= hasFailed(result);
          print(spliceMap([[minion, result.raw("return") ?? NIL]]), { failed: hasFailed(result) });
        }
      }
      return wait.tally;
    })();
    const tally = await Promise.race([waiting, untilSignalled()]);
    caller.close();
    if (tally) return conclude(jid, tally, failed, print);
    printError(`brine exec: the job goes on; its returns can be read with: brine run jobs.lookup_jid ${jid}`);
    return EXIT.failed;
  },
});

function conclude(jid: string, { absent, unreachable, returned }: Tally, failed: boolean, print: Printer): number {
  for (const [id, why] of absent) print(spliceMap([[id, pack(describeAbsence(why))]]), { failed: true });
  for (const id of unreachable.keys()) printError(`ERROR: The relay ${id} did not answer, so its minions are missing`);
  if (absent.size + unreachable.size > 0) {
    printError(`Returns that come later can be read with: brine run jobs.lookup_jid ${jid}`);
    return EXIT.failed;
  }
  if (failed) printError("ERROR: Minions returned with non-zero exit code");
  if (returned.size > 0) return failed ? EXIT.failed : EXIT.success;
  printLine("No minions matched the target.");
  return EXIT.unmatched;
}

const hasFailed = (result: Fields): boolean => (result.number("retcode") ?? 0) !== 0;

function secondsIn(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+(\.\d+)?$/.test(text) && Number(text) * 1000 <= TIMEOUT_MS_MAX) return Number(text);
  throw new UsageError(`${flag} takes a number of seconds, up to a year, not "${text}"`);
}

/** As Salt names its callers. */
const callerName = (): string => (process.env.SUDO_USER ? `sudo_${process.env.SUDO_USER}` : userInfo().username);
