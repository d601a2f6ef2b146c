import type { MasterSettings } from "../../config/settings.ts";
import type { Caller } from "../../control/caller.ts";
import type { ControlClient } from "../../control/socket/client.ts";
import type { Printer } from "../output/printer.ts";
import type { ExecFlags } from "./flags.ts";
import type { Options } from "./options.ts";
import type { Report } from "./report.ts";
import type { Terminal } from "./terminal.ts";

/** What every way of running a job is given. */
export interface Run {
  flags: ExecFlags;
  options: Options;
  /** With the command's own timeout. */
  settings: MasterSettings;
  /** The packed job, with its caller's name. */
  load: Buffer;
  caller: Caller;
  /** One more connection, since each takes one request at a time. */
  connect(): ControlClient;
  terminal: Terminal;
  print: Printer;
  report: Report;
}
