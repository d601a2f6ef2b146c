import type { MasterSettings } from "../../config/settings.ts";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { OWNER } from "../../jobs/access/principal.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import { parse } from "../../link/brine/messages.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { takeWithLength, withLength } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { type Answers, CONTROL_VERSION, controlSocket, type Reply, Request } from "./protocol.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };

export interface ControlParts extends Core {
  calls: Call[];
  status(): Promise<Answers["status"]>;
}

export function listenForCommands(context: Context, settings: MasterSettings, parts: ControlParts): void {
  context.listen({ path: controlSocket(settings.sock_dir) }, (connection) => {
    connection.protocol = new CommandConnection(context, connection, parts);
  });
}

class CommandConnection implements Protocol {
  private busy = false;
  private readonly gone = new AbortController();

  constructor(
    private readonly context: Context,
    private readonly connection: Connection,
    private readonly parts: ControlParts,
  ) {}

  read(): void {
    const packed = takeWithLength(this.connection.inbox, this.context.budget.messageBytesMax);
    if (!packed || this.context.life.stopping) return;
    if (this.busy) throw new PeerError("a command sent a request before its last was answered");
    void this.serve(packed);
  }

  closed(): void {
    this.gone.abort();
  }

  private async serve(packed: Buffer): Promise<void> {
    const { connection } = this;
    this.busy = true;
    connection.hold(packed.length + ENTRY_BYTES);
    const reply = await this.answer(packed).then(
      (answer): Reply => ({ answer }),
      (error): Reply => ({ error: messageOf(error), passing: error instanceof StoreError }),
    );
    connection.hold(-packed.length - ENTRY_BYTES);
    this.busy = false;
    connection.send(withLength(pack(reply)));
  }

  private async answer(packed: Buffer): Promise<Answers[Request["cmd"]]> {
    if ((new Fields(packed, "a request").number("version") ?? 0) > CONTROL_VERSION) {
      throw new Error("the master runs an older Brine than this command; restart it");
    }
    const request = parse(Request, packed, "a request");
    const { store, source, status, calls } = this.parts;
    if (request.cmd === "publish") return this.publish(request);
    if (request.cmd === "follow") return source.follow(request.jid, request.cursor, request.wait_ms, this.gone.signal);
    if (request.cmd === "call") {
      const call = calls.find(({ name }) => name === request.name);
      if (!call) throw new Error(`the master does not know ${request.name}; if Brine was upgraded, restart it`);
      return call.run(request.args, OWNER);
    }
    if (request.cmd === "status") return status();
    const returns = await store.returnsOf(request.jid, request.after, PAGE);
    return returns.length > 0 || request.after !== "" || (await store.jobLoad(request.jid)) ? returns : null;
  }

  private async publish({
    jid,
    load,
    within_ms,
    sent_at,
    terms,
  }: Request & { cmd: "publish" }): Promise<Answers["publish"]> {
    const { clock } = this.context.io;
    const deadline = clock.steady() + within_ms - Math.max(0, clock.now() - sent_at);
    const published = await this.parts.publisher.publish({
      jid,
      load: await this.parts.access.admit(OWNER, new Fields(load, "a job")),
      deadline,
      terms,
    });
    if (published.outcome === "full") throw new Error(`the job was refused: ${NO_ROOM}`);
    return published.outcome === "published" ? published.jid : null;
  }
}
