/** Runs a function of the site's Salt, which fires its own events. See salt/bridge/tasks/runners.py. */

import { z } from "zod";
import type { Bridge } from "../../../content/bridge/bridge.ts";
import type { Bus } from "../../../flow/bus.ts";
import type { Clock } from "../../../io/io.ts";
import { sleep } from "../../../io/timing.ts";
import { minionOf } from "../../../jobs/access/minion-rules.ts";
import { Principal } from "../../../jobs/access/principal.ts";
import { Fields } from "../../../wire/fields.ts";
import { NIL, packMap } from "../../../wire/msgpack.ts";
import { failure, type Outcome, type RunRequest, runTag } from "./run.ts";

const TASK = "runners.run";
/** The result and the events come by different ways, and the events should be out first. */
const LAST_EVENT_MS_MAX = 2000;

/** What the next program needs, to see a run to its end after a restart in place. */
const Memo = z.object({
  version: z.literal(1),
  form: z.enum(["runner", "wheel"]),
  fun: z.string(),
  arg: z.instanceof(Buffer),
  caller: Principal,
  user: z.string(),
  jid: z.string(),
});

export type Named = RunRequest & { jid: string };

export class BridgedRuns {
  constructor(
    private readonly clock: Clock,
    private readonly parts: { bridge: Bridge; bus: Bus },
  ) {}

  run(request: Named, signal: AbortSignal): Promise<Outcome> {
    const { form, fun, arg, caller, user, jid, timeout, ifNamed = NIL, published } = request;
    const args = packMap(
      { form, fun, user, jid, timeout, jobs_tag: published && jobsTag(jid), minion: minionOf(caller) },
      { arg, if_named: ifNamed },
    );
    const memo: z.infer<typeof Memo> = { version: 1, form, fun, arg, caller, user, jid };
    return this.attend(request, this.parts.bridge.run(TASK, args, signal, memo));
  }

  /** Those that the last program began. */
  resumed(): { request: Named; outcome: Promise<Outcome>; cancel(): void }[] {
    return this.parts.bridge.resumed(TASK).flatMap(({ memo, result, abort }) => {
      const request = Memo.safeParse(memo).data;
      return request ? [{ request, outcome: this.attend(request, result), cancel: abort }] : [];
    });
  }

  private async attend({ form, jid, published }: Named, reply: Promise<Buffer>): Promise<Outcome> {
    const [retTag, jobs] = [`${runTag(form, jid)}/ret`, jobsTag(jid)];
    const returned = new AbortController();
    const stopListening = this.parts.bus.listen({
      wants: (tag) => tag === retTag || tag.startsWith(jobs),
      heard: ({ tag }) => (tag === retTag ? returned.abort() : published?.(tag.slice(jobs.length))),
    });
    try {
      const result = new Fields(await reply, "a runner's result");
      const misuse = result.text("error");
      if (misuse !== undefined) return { ...failure(misuse), misused: true };
      await sleep(this.clock, LAST_EVENT_MS_MAX, returned.signal);
      const [success, retcode] = [result.value("success") === true, result.number("retcode") ?? 0];
      return { value: result.needRaw("return"), success, retcode, printed: result.text("printed") };
    } finally {
      stopListening();
    }
  }
}

const jobsTag = (jid: string): string => `brine/run/${jid}/job/`;
