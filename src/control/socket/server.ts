import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { OWNER } from "../../jobs/access/principal.ts";
import { Guests } from "../access/guests.ts";
import { CommandConnection, CommandState, GUEST_COMMAND, OWNER_COMMAND } from "./command-connection.ts";
import { controlSocket, guestSocket } from "./protocol.ts";
import { type ControlParts, Session } from "./session.ts";

export function listenForCommands(context: Context, settings: MasterSettings, parts: ControlParts): void {
  const { life, handover } = context;
  const commands = new Set<CommandConnection>();
  life.whenStopping(() => {
    if (life.restarting) for (const { session } of commands) session.hurry();
  });
  life.drainUntil(() => !life.restarting || !commands.values().some(({ aboutToAnswer }) => aboutToAnswer));

  function serve(connection: Connection, session: Session, guest?: { uid: number | undefined }): CommandConnection {
    const command = new CommandConnection(context, connection, session, guest);
    connection.protocol = command;
    commands.add(command);
    void session.over.then(() => commands.delete(command));
    return command;
  }

  const serveOwner = (connection: Connection) => serve(connection, new Session(context, parts, async () => OWNER));
  handover.claim(OWNER_COMMAND, CommandState, (connection, state) => serveOwner(connection).resume(state));
  context.listen({ path: controlSocket(settings.sock_dir) }, serveOwner);
  if (!hasGuests(settings.access)) return;

  const guests = new Guests(context, parts.access);
  function serveGuest(connection: Connection, uid = connection.pipe.peerUid()): CommandConnection {
    const { identify, leave } = guests.enter(uid);
    const session = new Session(context, parts, identify);
    void session.over.then(leave);
    return serve(connection, session, { uid });
  }
  handover.claim(GUEST_COMMAND, CommandState, (connection, state) => serveGuest(connection, state.uid).resume(state));
  context.listen({ path: guestSocket(settings.sock_dir), mode: 0o666 }, serveGuest);
}
