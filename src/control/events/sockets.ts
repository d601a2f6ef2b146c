/** The ways onto and off a master's bus. */
import { join } from "node:path";
import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { Bus } from "../../flow/bus.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Events } from "../../jobs/events.ts";
import { decodeEvent } from "../../wire/events.ts";
import { FrameDecoder } from "../../wire/frames.ts";
import { SocketReader } from "./socket-reader.ts";
import { ZeromqReader } from "./zeromq-reader.ts";

export function listenForEvents(context: Context, settings: MasterSettings, bus: Bus, events: Events): void {
  const { sock_dir, brine } = settings;
  if (brine.event_bus) {
    context.listen({ host: brine.event_bus.interface, port: brine.event_bus.port }, (connection) => {
      connection.protocol = new ZeromqReader(connection, bus);
    });
  }
  // Another user's `salt` command reads its returns here, and so everyone else's. Salt lets the master's group in.
  const mode = hasGuests(settings.access) ? 0o660 : 0o600;
  context.listen({ path: join(sock_dir, "master_event_pub.ipc"), mode }, (connection) => {
    connection.protocol = new SocketReader(context, connection, bus, brine.event_framing);
  });
  context.listen({ path: join(sock_dir, "master_event_pull.ipc") }, (connection) => {
    connection.protocol = eventWriter(context, connection, events);
  });
  context.life.drainUntil(() => bus.flushed);
}

/** A writer gets no reply, so the only brake on it is to stop reading. */
function eventWriter({ budget }: Context, connection: Connection, events: Events): Protocol {
  const decoder = new FrameDecoder(connection.inbox, budget.messageBytesMax);
  const quota = budget.quotas["uplink.events"];
  let awaitingRoom = false;
  return {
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
