/** The ways onto and off a master's bus. */
import { join } from "node:path";
import { z } from "zod";
import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { Bus } from "../../flow/bus.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Events } from "../../jobs/events.ts";
import { decodeEvent } from "../../wire/events.ts";
import { FrameDecoder } from "../../wire/frames.ts";
import { SOCKET_READER, SocketReader, SocketReaderState } from "./socket-reader.ts";
import { ZEROMQ_READER, ZeromqReader, ZeromqReaderState } from "./zeromq-reader.ts";

const WRITER = "event writer";

const isGuest = (uid: number | undefined): boolean => uid !== undefined && uid !== 0 && uid !== process.getuid?.();

/** Call before anything can fire an event, so that they miss none. */
export function resumeEventReaders(context: Context, { brine, access }: MasterSettings, bus: Bus): void {
  const { handover } = context;
  handover.claim(SOCKET_READER, SocketReaderState, (connection, state) => {
    if (hasGuests(access) || !isGuest(state.uid)) new SocketReader(context, connection, bus).resume(state);
    else connection.close("other users no longer have access");
  });
  handover.claim(ZEROMQ_READER, ZeromqReaderState, (connection, state) => {
    if (brine.event_bus) connection.protocol = new ZeromqReader(connection, bus, state);
    else connection.close("the event bus has been turned off");
  });
}

export function listenForEvents(context: Context, settings: MasterSettings, bus: Bus, events: Events): void {
  const { sock_dir, brine } = settings;
  if (brine.event_bus) {
    context.listen({ host: brine.event_bus.interface, port: brine.event_bus.port }, (connection) => {
      connection.protocol = new ZeromqReader(connection, bus);
    });
  }
  // Another user's `salt` command reads its returns here, and so everyone else's. Salt lets the master's group in.
  const mode = hasGuests(settings.access) ? 0o660 : 0o600;
  let unknownReaders = 0;
  context.listen({ path: join(sock_dir, "master_event_pub.ipc"), mode }, (connection) => {
    unknownReaders++;
    void new SocketReader(context, connection, bus).learnHabits(brine.event_framing).finally(() => unknownReaders--);
  });
  const serveWriter = (connection: Connection): void => {
    connection.protocol = eventWriter(context, connection, events);
  };
  context.handover.claim(WRITER, z.unknown(), serveWriter);
  context.listen({ path: join(sock_dir, "master_event_pull.ipc") }, serveWriter);
  context.life.drainUntil(() => (context.life.restarting ? unknownReaders === 0 : bus.flushed));
}

/** A writer gets no reply, so the only brake on it is to stop reading. */
function eventWriter({ budget }: Context, connection: Connection, events: Events): Protocol {
  const decoder = new FrameDecoder(connection.inbox, budget.messageBytesMax);
  const quota = budget.quotas["uplink.events"];
  let awaitingRoom = false;
  return {
    save: () => ({ kind: WRITER, state: {} }),
    read() {
      // What has arrived is taken whole, as its writer may have closed the socket already.
      for (let frame = decoder.nextInEitherFraming(); frame; frame = decoder.nextInEitherFraming()) {
        events.fromThisHost(decodeEvent(frame));
      }
      if (!quota.full || awaitingRoom) return;
      awaitingRoom = true;
      connection.pause();
      quota.whenRoom(() => {
        awaitingRoom = false;
        connection.resume();
      });
    },
  };
}
