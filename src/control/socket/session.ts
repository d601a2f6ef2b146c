/** Answers one command's requests, as far as its caller's rules allow. */
import { z } from "zod";
import { either } from "../../config/either.ts";
import type { Context } from "../../flow/context.ts";
import { credentialsIn } from "../../jobs/access/credentials.ts";
import type { Principal } from "../../jobs/access/principal.ts";
import { quoted, Refused, Unauthenticated } from "../../jobs/access/refused.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import { parse } from "../../link/brine/messages.ts";
import { Fields } from "../../wire/fields.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { type Answers, CONTROL_VERSION, Request } from "./protocol.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };
const AboutJob = z.object({ jid: z.string() });

export interface ControlParts extends Core {
  calls: Call[];
  status(): Promise<Answers["status"]>;
}

export class Session {
  private readonly gone = new AbortController();
  private readonly ending = Promise.withResolvers<unknown>();
  /** Resolves once the command has gone, and its last request has been dealt with. */
  readonly over = this.ending.promise;
  private work: Promise<unknown> | undefined;
  /** It may be followed to its end, though a token expires meanwhile. */
  published: string | undefined;

  /** `unixUser` says who calls when a request has no credentials. */
  constructor(
    private readonly context: Context,
    private readonly parts: ControlParts,
    private readonly unixUser: () => Promise<Principal>,
  ) {}

  answer(packed: Buffer): Promise<unknown> {
    const answer = this.dispatch(packed);
    this.work = answer.then(undefined, (error) => this.report(error));
    return answer;
  }

  /** A request that waits for news gets its answer now. */
  hurry(): void {
    this.gone.abort();
  }

  end(): void {
    this.gone.abort();
    this.ending.resolve(this.work);
  }

  private report(error: unknown): void {
    if (!(error instanceof Refused || error instanceof Unauthenticated)) return;
    this.context.warnings.add("refused a command", { cause: error.message });
  }

  private async dispatch(packed: Buffer): Promise<Answers[Request["cmd"]]> {
    const { store, source, status, access } = this.parts;
    const fields = new Fields(packed, "a request");
    if ((fields.number("version") ?? 0) > CONTROL_VERSION) {
      throw new Error("the master runs an older Brine than this command; restart it");
    }
    const follow = ({ jid, cursor, wait_ms }: Request & { cmd: "follow" }) =>
      source.follow(jid, cursor, wait_ms, this.gone.signal);
    // A stranger's request is not decoded.
    const known = this.published === undefined ? await this.identify(fields) : undefined;
    const request = parse(Request, packed, "a request");
    if (request.cmd === "follow" && request.jid === this.published) return follow(request);

    const caller = known ?? (await this.identify(fields));
    if (request.cmd === "publish") return this.publish(request, caller);
    if (request.cmd === "call") return this.call(request, caller);
    if (request.cmd === "follow") return access.checkRead(caller, request.jid).then(() => follow(request));
    if (request.cmd === "status") {
      this.checkOpen(caller, "brine.status", { runners: ["brine.status"] });
      return status();
    }
    await access.checkRead(caller, request.jid);
    const returns = await store.returnsOf(request.jid, request.after, PAGE);
    return returns.length > 0 || request.after !== "" || (await store.jobLoad(request.jid)) ? returns : null;
  }

  private identify(request: Fields): Promise<Principal> {
    if ((request.kind("credentials") ?? "nil") === "nil") return this.unixUser();
    return this.parts.access.external.signIn(credentialsIn(request.needFields("credentials")));
  }

  private async call({ name, args }: Request & { cmd: "call" }, caller: Principal): Promise<unknown> {
    const call = this.parts.calls.find((each) => each.name === name);
    if (!call) throw new Error(`the master does not know ${name}; if Brine was upgraded, restart it`);
    const { openTo } = call;
    const jid = caller.rules && openTo !== "anyone" && openTo?.ownJob && AboutJob.safeParse(args).data?.jid;
    if (!(jid && (await this.parts.access.owns(caller, jid)))) this.checkOpen(caller, name, openTo);
    return call.run(args, caller);
  }

  private checkOpen(caller: Principal, name: string, openTo: Call["openTo"] = {}): void {
    if (!caller.rules || openTo === "anyone") return;
    const { access } = this.parts;
    const { runners = [], wheel = [] } = openTo;
    if (runners.some((fun) => access.mayRun(caller, "runner", fun))) return;
    if (wheel.some((fun) => access.mayRun(caller, "wheel", fun))) return;
    const needed = either([...runners, ...wheel]);
    const cause = needed ? `no rule lets ${quoted(caller.name ?? "")} run ${needed}` : undefined;
    throw new Refused(cause ?? `only the master's own user may call ${name}`);
  }

  private async publish(request: Request & { cmd: "publish" }, caller: Principal): Promise<Answers["publish"]> {
    const { clock } = this.context.io;
    const { access, publisher } = this.parts;
    const { jid, within_ms, sent_at } = request;
    const deadline = clock.steady() + within_ms - Math.max(0, clock.now() - sent_at);
    const load = await access.admit(caller, new Fields(request.load, "a job"));
    await access.claim(caller, jid);
    // A path of the caller's own making would put minions behind a relay that a rule names.
    const published = await publisher.publish({ jid, load, deadline, terms: { ...request.terms, path: [] } });
    if (published.outcome === "full") throw new Error(`the job was refused: ${NO_ROOM}`);
    if (published.outcome !== "published") return null;
    this.published = published.jid;
    return published.jid;
  }
}
