/** How far a job has come, as plain data, so that the program after a restart in place can go on with it. */
import { z } from "zod";
import type { Clock, Processes, RunningCommand, ShellCommand, ShellResult } from "../io/io.ts";
import { Fields } from "../wire/fields.ts";
import { pack, unpack } from "../wire/msgpack.ts";
import { type CallContext, callFunction, type Outcome } from "./functions.ts";

const Bytes = z.instanceof(Buffer);

const SavedCommand: z.ZodType<RunningCommand> = z.object({
  pid: z.number(),
  descriptor: z.number().optional(),
  output: z.array(Bytes),
  bytes: z.number(),
  status: z.number().optional(),
});

export const SavedJob = z.object({
  jid: z.string(),
  load: Bytes,
  /** Those of the functions that have ended, packed. */
  outcomes: z.array(Bytes),
  /** When the next was called, and the command that it has started. Without one, it is simply called again. */
  calledAt: z.number().optional(),
  command: SavedCommand.optional(),
  /** The return, if it is ready and not known to be stored. */
  body: Bytes.optional(),
});
export type SavedJob = z.infer<typeof SavedJob>;

type Result = Outcome | Record<"return" | "retcode" | "success", object>;

export class RunningJob {
  readonly jid: string;
  readonly load: Fields;
  body: Buffer | undefined;
  private readonly outcomes: Outcome[];
  private calledAt: number | undefined;
  private command: RunningCommand | undefined;

  constructor(
    private readonly io: { clock: Clock; processes: Processes },
    { jid, load, outcomes, calledAt, command, body }: SavedJob,
  ) {
    this.jid = jid;
    this.load = new Fields(load, "a job");
    this.outcomes = outcomes.map((packed) => unpack(packed) as Outcome);
    this.calledAt = calledAt;
    this.command = command;
    this.body = body;
  }

  /** For a list of functions, each field of the result is a map by function. */
  async call(context: Omit<CallContext, "processes">): Promise<Result> {
    const { load, outcomes, io } = this;
    const [fun, args] = [load.value("fun"), load.value("arg") as unknown[]];
    const names = [fun].flat().map(String);
    const processes: Processes = { shell: (request) => this.shell(request) };
    for (const name of names.slice(outcomes.length)) {
      const given = Array.isArray(fun) ? [args[outcomes.length] ?? []].flat() : args;
      this.calledAt ??= io.clock.steady();
      const ranMs = this.command ? io.clock.steady() - this.calledAt : 0;
      outcomes.push(await callFunction(name, given, { ...context, processes, ranMs }));
      this.calledAt = undefined;
      this.command = undefined;
    }
    if (!Array.isArray(fun)) return outcomes[0] as Outcome;
    const byFunction = (field: keyof Outcome) =>
      Object.fromEntries(names.map((name, index) => [name, outcomes[index]?.[field]]));
    return { return: byFunction("return"), retcode: byFunction("retcode"), success: byFunction("success") };
  }

  save(): SavedJob {
    const { jid, load, calledAt, command, body } = this;
    const outcomes = body ? [] : this.outcomes.map((outcome) => pack(outcome));
    return { jid, load: load.packed, outcomes, calledAt, command, body };
  }

  private shell(request: ShellCommand): Promise<ShellResult> {
    const started = (running: RunningCommand): void => {
      this.command = running;
    };
    return this.io.processes.shell({ ...request, inherited: this.command, started });
  }
}
