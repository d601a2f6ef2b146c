import { loadMasterForTools } from "../config/load.ts";
import type { MasterSettings } from "../config/settings.ts";
import { Caller } from "../control/caller.ts";
import { ControlClient } from "../control/socket/client.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { signIn } from "./auth.ts";
import { callerName } from "./caller-name.ts";
import { type Command, defineCommand } from "./command.ts";
import { runAtOnce } from "./exec/at-once.ts";
import { type ExecFlags, execFlags } from "./exec/flags.ts";
import { documentation, hidden, streamed, together } from "./exec/layouts.ts";
import { packLoad } from "./exec/load.ts";
import { readOptions } from "./exec/options.ts";
import { EXIT, Report, type ReportStyle } from "./exec/report.ts";
import type { Run } from "./exec/run.ts";
import { Terminal } from "./exec/terminal.ts";
import { createPrinter, type Printer } from "./output/printer.ts";

const command = defineCommand({
  meta: { name: "exec", description: "Run a function on minions" },
  args: execFlags,
  async run({ flags, positionals }) {
    const terminal = new Terminal(clock, flags.progress);
    const options = readOptions(flags);
    const job = new Fields(packLoad(flags, positionals, terminal.note), "a job");
    const configured = loadMasterForTools(flags["config-dir"]);
    const settings = { ...configured, timeout: options.timeout ?? configured.timeout };
    const print = createPrinter(flags, settings, { arg: job.needRaw("arg"), write: terminal.line });

    const [io, user] = [{ clock, network }, callerName()];
    const away = (cause: string): void => terminal.note(`${cause}; waiting for it`);
    const session = { away, ...(await signIn(flags, settings)) };
    const run: Run = {
      ...{ flags, options, settings, terminal, print },
      load: job.rewrite([], { user: pack(user) }),
      caller: new Caller(io, settings, user, session),
      connect: () => new ControlClient(io, settings.sock_dir, session),
      report: new Report(terminal, styleOf(flags, settings, job, print, terminal)),
    };
    const code = await carryOut(run);
    if (flags.behind && code === EXIT.unmatched) await (await import("./exec/unknown-relay.ts")).tellUnknownRelay(run);
    return code;
  },
});

export default {
  meta: command.meta,
  async execute(words) {
    const end = words.indexOf("--");
    const fromStdin = words.slice(0, end < 0 ? undefined : end).includes("--args-stdin");
    const lines = fromStdin ? (await Bun.stdin.text()).split(/\r?\n/) : [];
    return command.execute([...words, ...(lines.at(-1) === "" ? lines.slice(0, -1) : lines)]);
  },
} satisfies Command;

async function carryOut(run: Run): Promise<number> {
  const { flags, options } = run;
  // A plain job does not wait for the code of the others to load.
  if (flags["preview-target"]) return (await import("./exec/preview.ts")).previewTarget(run);
  if (options.batch || options.safe || options.subset) return (await import("./exec/chosen.ts")).runOnChosen(run);
  return runAtOnce(run);
}

function styleOf(
  flags: ExecFlags,
  settings: MasterSettings,
  job: Fields,
  print: Printer,
  terminal: Terminal,
): ReportStyle {
  const isDoc = job.text("fun") === "sys.doc" && !flags.static;
  const layout = flags.progress ? hidden : (flags.static ? together : isDoc ? documentation : streamed)(print);
  // Salt drops the summary where it would spoil a format. One that was asked for goes to standard error instead.
  const spoils = print.chosen !== undefined && print.chosen !== "nested" && !flags.progress;
  const summarised = flags.summary || flags.progress || (settings.cli_summary && !spoils && !isDoc);
  return {
    layout,
    verbose: flags.verbose,
    showJid: flags["show-jid"] || settings.show_jid,
    showAbsent: flags.verbose || flags["show-timeout"] || (settings.show_timeout && !flags["hide-timeout"]),
    summary: summarised ? (spoils ? terminal.error : terminal.line) : undefined,
  };
}
