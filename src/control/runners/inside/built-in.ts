/** Runs one of Brine's own functions against the master that it is in. */
import { z } from "zod";
import type { Context } from "../../../flow/context.ts";
import type { Timers } from "../../../jobs/wait.ts";
import { Fields } from "../../../wire/fields.ts";
import { NIL, pack, unpack } from "../../../wire/msgpack.ts";
import { checked } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import { WHEEL_FUNCTIONS } from "../../wheel/keys.ts";
import { bindArguments } from "../arguments.ts";
import { RUNNERS } from "../registry.ts";
import type { Runner, RunnerClient } from "../runner.ts";
import type { Form, Outcome, RunRequest } from "./run.ts";

const AboutJob = z.object({ jid: z.string() });

export interface Served {
  /** All that this master serves, once it has started. */
  calls(): Call[];
  status(): Promise<object>;
}

/** `state.event` is left to Salt, since here it would have nowhere to print. */
export function builtIn(form: Form, fun: string): Runner | undefined {
  return fun === "state.event" ? undefined : (form === "runner" ? RUNNERS : WHEEL_FUNCTIONS).get(fun);
}

/** The caller may run this runner, and so may make whatever calls it needs. */
export async function runBuiltIn(
  { io, warnings }: Context,
  timers: Timers,
  served: Served,
  runner: Runner,
  { arg, caller, timeout, ifNamed, published }: RunRequest,
  signal: AbortSignal,
): Promise<Outcome> {
  const noEvents = (): never => {
    throw new Error(`${runner.name} cannot follow events inside the master`);
  };
  const client: RunnerClient = {
    clock: io.clock,
    timers: { ...timers, timeout: timeout ?? timers.timeout },
    status: async () => ({ ...(await served.status()) }),
    warn: (text) => warnings.add("a runner's result is not whole", { fun: runner.name, cause: text }),
    listen: noEvents,
    show: noEvents,
    async call({ name, answer }, args) {
      signal.throwIfAborted();
      const call = served.calls().find((each) => each.name === name);
      if (!call) throw new Error(`the master does not know ${name}`);
      // Both ends expect values as they are after a trip through the socket.
      const result = unpack(pack(await call.run(unpack(pack(args)), caller)));
      const job = published && (AboutJob.safeParse(args).data ?? AboutJob.safeParse(result).data);
      if (job) published(job.jid);
      return checked(answer, result, `the answer to ${name}`);
    },
  };
  const offered = [...(ifNamed ? new Fields(ifNamed, "keywords") : [])].filter(([name]) => name in runner.parameters);
  const keywords = offered.map(([name, value]) => ({ __kwarg__: true, [name]: unpack(value) }));
  const bound = bindArguments(runner, [...(unpack(arg) as unknown[]), ...keywords]);
  const { value = NIL, failed = false } = await runner.run(client, bound);
  return { value, success: !failed, retcode: Number(failed) };
}
