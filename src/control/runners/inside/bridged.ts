/** Runs a function of the site's Salt, which fires its own events. See salt/bridge/tasks/runners.py. */
import type { Bridge } from "../../../content/bridge/bridge.ts";
import type { Bus } from "../../../flow/bus.ts";
import type { Clock } from "../../../io/io.ts";
import { sleep } from "../../../io/timing.ts";
import { Fields } from "../../../wire/fields.ts";
import { NIL, pack, packMap } from "../../../wire/msgpack.ts";
import { type Outcome, type RunRequest, runTag } from "./run.ts";

/** The result and the events come by different ways, and the events should be out first. */
const LAST_EVENT_MS_MAX = 2000;

export async function runBridged(
  clock: Clock,
  { bridge, bus }: { bridge: Bridge; bus: Bus },
  { form, fun, arg, user, jid, timeout, ifNamed, signal, published }: RunRequest & { jid: string },
): Promise<Outcome> {
  const [retTag, jobsTag] = [`${runTag(form, jid)}/ret`, `brine/run/${jid}/job/`];
  const returned = new AbortController();
  const stopListening = bus.listen({
    wants: (tag) => tag === retTag || tag.startsWith(jobsTag),
    heard: ({ tag }) => (tag === retTag ? returned.abort() : published?.(tag.slice(jobsTag.length))),
  });
  try {
    const plain = { form, fun, user, jid, timeout, jobs_tag: published && jobsTag };
    const packed = await bridge.run("runners.run", packMap(plain, { arg, if_named: ifNamed ?? NIL }), signal);
    const result = new Fields(packed, "a runner's result");
    const error = result.text("error");
    if (error !== undefined) return failure(error);
    await sleep(clock, LAST_EVENT_MS_MAX, returned.signal);
    const [success, retcode] = [result.value("success") === true, result.number("retcode") ?? 0];
    return { value: result.needRaw("return"), success, retcode, printed: result.text("printed") };
  } finally {
    stopListening();
  }
}

export const failure = (error: string): Outcome => ({ value: pack(error), success: false, retcode: 1, error });
