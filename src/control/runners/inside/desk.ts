/** The master's side of `procedures.ts`. */
import { z } from "zod";
import { BridgeError } from "../../../content/bridge/bridge.ts";
import type { Context } from "../../../flow/context.ts";
import type { Cancel } from "../../../io/io.ts";
import { sleep } from "../../../io/timing.ts";
import { isSameCaller, Principal } from "../../../jobs/access/principal.ts";
import { Busy } from "../../../jobs/access/refused.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import { checked, serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Named } from "./bridged.ts";
import { CANCEL_RUN, FOLLOW_RUN, PREPARE_RUN, RUNNER_DOCS } from "./procedures.ts";
import { type Outcome, type Run, runTag } from "./run.ts";
import type { RunParts, Runs } from "./runs.ts";

const WAIT_MS = 20_000;
/** A run whose command has not asked for this long goes on without it. */
const FORGET_MS = 60_000;
const TICKETS_MAX = 1000;
const EVENT_BYTES_MAX = 4 * 1024 * 1024;
const KEPT_AS = "prepared runs, 1";

const text = z.string();
const Prepared = z.array(
  z.object({
    fun: text,
    arg: z.instanceof(Buffer),
    caller: Principal,
    user: text,
    jid: text,
    timeout: z.number().nullish(),
  }),
);

interface Ticket {
  request: Named;
  run?: Run;
  events: { suffix: string; data: Buffer }[];
  eventBytes: number;
  ended?: Outcome;
  news: AbortController;
  stopListening(): void;
  cancelExpiry?: Cancel;
}

export class RunDesk {
  private readonly tickets = new Map<string, Ticket>();

  constructor(
    private readonly context: Context,
    private readonly parts: RunParts & { runs: Runs },
  ) {
    for (const run of parts.runs.resumed) this.attach(this.issue(run.request), run);
    const unbegun = () => [...this.tickets.values()].flatMap(({ request, run }) => (run ? [] : [request]));
    context.handover.keep(KEPT_AS, unbegun);
    for (const { timeout, ...request } of context.handover.kept(KEPT_AS, Prepared) ?? []) {
      this.issue({ ...request, form: "runner", timeout: timeout ?? undefined, recorded: true });
    }
    context.life.whenStopped(() => {
      for (const ticket of this.tickets.values()) this.forget(ticket);
    });
  }

  get calls(): Call[] {
    const { runs, bridge, newJid } = this.parts;
    const prepare = serve(PREPARE_RUN, ({ fun, arg, user, timeout }, caller: Principal) => {
      const asked = {
        form: "runner",
        fun,
        arg,
        caller,
        user: caller.name ?? user,
        timeout: timeout ?? undefined,
      } as const;
      try {
        runs.check(asked);
      } catch (error) {
        if (error instanceof BridgeError) return { lacking: error.message };
        throw error;
      }
      if (this.tickets.size >= TICKETS_MAX) throw new Busy("too many commands are waiting for runners");
      const { jid } = this.issue({ ...asked, jid: newJid(), recorded: true }).request;
      return { jid, tag: runTag("runner", jid) };
    });
    const follow = serve(FOLLOW_RUN, ({ jid }, caller: Principal) => this.follow(this.ticketOf(jid, caller)));
    const cancel = serve(CANCEL_RUN, ({ jid }, caller: Principal) => {
      const ticket = this.ticketOf(jid, caller);
      ticket.run?.cancel();
      this.forget(ticket);
      return null;
    });
    const docs = serve(RUNNER_DOCS, async (args) => {
      if (!bridge.available) return null;
      return checked(RUNNER_DOCS.answer, unpack(await bridge.ask("runners.docs", pack(args))), "the runners' texts");
    });
    return [prepare, follow, cancel, docs].map((served) => ({ ...served, openTo: "anyone" }));
  }

  private ticketOf(jid: string, caller: Principal): Ticket {
    const ticket = this.tickets.get(jid);
    if (ticket && isSameCaller(ticket.request.caller, caller)) return ticket;
    throw new Error(`the master no longer knows the run ${jid}; if it was stopped, the runner was cut off`);
  }

  private async follow(ticket: Ticket) {
    this.prolong(ticket);
    if (!ticket.run) this.attach(ticket, this.parts.runs.start(ticket.request));
    if (ticket.events.length === 0 && !ticket.ended) {
      ticket.news = new AbortController();
      const signal = AbortSignal.any([ticket.news.signal, this.context.life.stopped]);
      await sleep(this.context.io.clock, WAIT_MS, signal);
    }
    ticket.eventBytes = 0;
    if (ticket.ended) this.forget(ticket);
    return { events: ticket.events.splice(0), ended: ticket.ended };
  }

  private issue(request: Named): Ticket {
    const prefix = `${runTag(request.form, request.jid)}/`;
    const stopListening = this.parts.bus.listen({
      wants: (tag) => tag.startsWith(prefix) && tag !== `${prefix}ret`,
      heard: ({ tag, data }) => {
        ticket.eventBytes += data.length;
        if (ticket.eventBytes <= EVENT_BYTES_MAX) ticket.events.push({ suffix: tag.slice(prefix.length), data });
        else this.context.warnings.add("dropped a runner's progress that its command did not take", { tag });
        ticket.news.abort();
      },
    });
    const ticket: Ticket = { request, events: [], eventBytes: 0, news: new AbortController(), stopListening };
    this.tickets.set(request.jid, ticket);
    this.prolong(ticket);
    return ticket;
  }

  private attach(ticket: Ticket, run: Run): void {
    ticket.run = run;
    void run.done.then((ended) => {
      ticket.ended = ended;
      ticket.news.abort();
    });
  }

  private prolong(ticket: Ticket): void {
    ticket.cancelExpiry?.();
    ticket.cancelExpiry = this.context.io.clock.after(FORGET_MS, () => this.forget(ticket));
  }

  private forget(ticket: Ticket): void {
    ticket.cancelExpiry?.();
    ticket.stopListening();
    this.tickets.delete(ticket.request.jid);
  }
}
