import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { OWNER } from "../../jobs/access/principal.ts";
import { Busy } from "../../jobs/access/refused.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { takeWithLength, withLength } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { Guests } from "../access/guests.ts";
import { controlSocket, GUEST_REQUEST_BYTES_MAX, guestSocket, type Reply } from "./protocol.ts";
import { type ControlParts, Session } from "./session.ts";

export function listenForCommands(context: Context, settings: MasterSettings, parts: ControlParts): void {
  context.listen({ path: controlSocket(settings.sock_dir) }, (connection) => {
    const session = new Session(context, parts, async () => OWNER);
    connection.protocol = new CommandConnection(context, connection, session, context.budget.messageBytesMax);
  });
  if (!hasGuests(settings.access)) return;

  const guests = new Guests(context, parts.access);
  context.listen({ path: guestSocket(settings.sock_dir), mode: 0o666 }, (connection) => {
    const { identify, leave } = guests.enter(connection.pipe.peerUid());
    const session = new Session(context, parts, identify);
    void session.over.then(leave);
    connection.protocol = new CommandConnection(context, connection, session, GUEST_REQUEST_BYTES_MAX);
  });
}

class CommandConnection implements Protocol {
  private busy = false;

  constructor(
    private readonly context: Context,
    private readonly connection: Connection,
    private readonly session: Session,
    private readonly requestBytesMax: number,
  ) {}

  read(): void {
    const packed = takeWithLength(this.connection.inbox, this.requestBytesMax);
    if (!packed || this.context.life.stopping) return;
    if (this.busy) throw new PeerError("a command sent a request before its last was answered");
    void this.serve(packed);
  }

  closed(): void {
    this.session.end();
  }

  private async serve(packed: Buffer): Promise<void> {
    const { connection } = this;
    this.busy = true;
    connection.hold(packed.length + ENTRY_BYTES);
    const reply = await this.session.answer(packed).then(
      (answer): Reply => ({ answer }),
      (error): Reply => ({ error: messageOf(error), passing: error instanceof StoreError || error instanceof Busy }),
    );
    connection.hold(-packed.length - ENTRY_BYTES);
    this.busy = false;
    connection.send(withLength(pack(reply)));
  }
}
