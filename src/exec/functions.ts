/** The functions that a minion has built in. */
import { version } from "../../package.json";
import { messageOf } from "../observe/message.ts";
import {
  ArgumentError,
  asText,
  bindArguments,
  type CallContext,
  type MinionFunction,
  type Outcome,
  outcome,
} from "./call.ts";
import { cmdRun } from "./cmd-run.ts";
import { matchFunctions } from "./match.ts";

export type { CallContext, Outcome };

const FUNCTIONS = new Map<string, MinionFunction>([
  ["test.ping", { run: () => outcome(true) }],
  // Salt's `manage.versions` fails on a version that it cannot parse, and passes over a prefix.
  ["test.version", { run: () => outcome(`brine-${version}`) }],
  ["test.echo", { required: ["text"], run: ({ text }) => outcome(text) }],
  ["cmd.run", cmdRun],
  ["grains.items", { run: (_args, { grains }) => ({ ...outcome(grains), out: "nested" }) }],
  ["saltutil.running", { run: (_args, context) => outcome(context.runningJobs()) }],
  [
    "saltutil.find_job",
    {
      required: ["jid"],
      run: ({ jid }, context) => outcome(context.runningJob(asText(jid, "jid")) ?? {}),
    },
  ],
  [
    "saltutil.find_cached_job",
    { required: ["jid"], run: async ({ jid }, context) => outcome(await context.cachedReturn(asText(jid, "jid"))) },
  ],
  ...matchFunctions,
]);

/** The text is no result of the function, so the caller must not give it to that function's outputter. */
export const failure = (text: string): Outcome => ({ ...outcome(text, 1), out: "nested" });

/** Never rejects: a failure is an outcome too. Its text starts as Salt's does, since scripts look for that. */
export async function callFunction(name: string, args: unknown[], context: CallContext): Promise<Outcome> {
  const called = FUNCTIONS.get(name);
  if (!called) return failure(`'${name}' is not available.`);
  try {
    return await called.run(bindArguments(called, args), context);
  } catch (error) {
    if (error instanceof ArgumentError) return failure(`ERROR executing '${name}': ${error.message}`);
    return failure(`ERROR: ${messageOf(error)}`);
  }
}
