/** The rendering thread's side: does one task at a time, within its limits. */
import { LimitExceeded } from "../jinja/failures.ts";
import { DEFAULT_LIMITS, withinLimits } from "../jinja/limits.ts";
import { withSalt } from "../jinja/releases.ts";
import { TemplateLog } from "./functions/log.ts";
import { watchHeap } from "./heap.ts";
import { failureOf, type Reply, type Request } from "./messages.ts";
import { Templates } from "./templates.ts";

export type TaskTable = Record<string, (setup: never, templates: Templates) => (args: never) => unknown>;

export function taskServer(tasks: TaskTable): (request: Request) => Reply {
  let templates: Templates | undefined;
  const lanes = new Map<number, NonNullable<Request["opening"]> & { run?: (args: never) => unknown }>();

  function perform({ lane: number, args, opening }: Request, startedAt: number): unknown {
    if (opening) lanes.set(number, opening);
    const lane = lanes.get(number);
    const make = lane && tasks[lane.task];
    if (!make) throw new Error("no such task");
    templates ??= new Templates(lane.settings, new TemplateLog(lane.logLevel));
    lane.run ??= make(lane.setup as never, templates);
    const { run, seconds, salt } = lane;
    const checkHeap = watchHeap();
    function check(): void {
      if (performance.now() - startedAt > seconds * 1000) throw new LimitExceeded("the render takes too long");
      checkHeap();
    }
    return withSalt(salt, () => withinLimits({ ...DEFAULT_LIMITS, check }, () => run(args as never)));
  }

  return (request) => {
    const startedAt = performance.now();
    const account = () => ({ ms: performance.now() - startedAt, logged: templates?.log.take() });
    try {
      return { result: perform(request, startedAt), ...account() };
    } catch (error) {
      return { failure: failureOf(error), ...account() };
    }
  };
}
