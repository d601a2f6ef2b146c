import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import type { Publisher } from "../../jobs/publisher.ts";
import { parse } from "../../link/brine/messages.ts";
import { messageOf } from "../../observe/log.ts";
import { type Store, StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { takeWithLength, withLength } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Answers, CONTROL_VERSION, controlSocket, type Reply, Request } from "./protocol.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };

export interface ControlParts {
  store: Store;
  publisher: Publisher;
  status(): Promise<Answers["status"]>;
}

export function listenForCommands(context: Context, sockDir: string, parts: ControlParts): void {
  context.listen({ path: controlSocket(sockDir) }, (connection) => {
    connection.protocol = new CommandConnection(context, connection, parts);
  });
}

class CommandConnection implements Protocol {
  private busy = false;
  private stopWaiting: (() => void) | undefined;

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
    this.stopWaiting?.();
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
    const { store, status } = this.parts;
    if (request.cmd === "publish") return this.publish(request);
    if (request.cmd === "follow") return this.follow(request);
    if (request.cmd === "status") return status();
    const returns = await store.returnsOf(request.jid, request.after, PAGE);
    return returns.length > 0 || request.after !== "" || (await store.jobLoad(request.jid)) ? returns : null;
  }

  private async publish({ jid, load, within_ms, sent_at }: Request & { cmd: "publish" }): Promise<Answers["publish"]> {
    const { clock } = this.context.io;
    const deadline = clock.steady() + within_ms - Math.max(0, clock.now() - sent_at);
    const published = await this.parts.publisher.publish({ jid, load: new Fields(load, "a job"), deadline });
    if (published.outcome === "full") throw new Error(`the job was refused: ${NO_ROOM}`);
    return published.outcome === "published" ? published.jid : null;
  }

  private async follow({ jid, cursor, wait_ms }: Request & { cmd: "follow" }): Promise<Answers["follow"]> {
    const { store } = this.parts;
    const change = Promise.withResolvers<void>();
    this.stopWaiting = change.resolve;
    const unwatch = store.watch(`job ${jid}`, change.resolve);
    const cancel = this.context.io.clock.after(wait_ms, change.resolve);
    try {
      const now = await store.follow(jid, cursor, PAGE);
      if (!now || now.more || now.returns.length + now.forecasts.length > 0) return now ?? null;
      await change.promise;
      return this.connection.open ? ((await store.follow(jid, now.cursor, PAGE)) ?? null) : null;
    } finally {
      unwatch();
      cancel();
    }
  }
}
