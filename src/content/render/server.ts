/** The rendering thread's side: does one task at a time, within its limits. */
import { DEFAULT_LIMITS, withinLimits } from "../jinja/limits.ts";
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
    templates ??= new Templates(lane.settings);
    lane.run ??= make(lane.setup as never, templates);
    const { run, seconds } = lane;
    const isOverdue = (): boolean => performance.now() - startedAt > seconds * 1000;
    return withinLimits({ ...DEFAULT_LIMITS, isOverdue }, () => run(args as never));
  }

  return (request) => {
    const startedAt = performance.now();
    try {
      return { result: perform(request, startedAt), ms: performance.now() - startedAt };
    } catch (error) {
      return { failure: failureOf(error), ms: performance.now() - startedAt };
    }
  };
}
