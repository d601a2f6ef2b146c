/** Tools that write to and read from a master's event sockets. */
import { UNCOUNTED } from "../../../src/control/socket/client.ts";
import { Connection } from "../../../src/flow/connection.ts";
import type { Io } from "../../../src/io/io.ts";
import { sleep } from "../../../src/io/timing.ts";
import { decodeEvent, encodeEvent, type SaltEvent } from "../../../src/wire/events.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { FrameDecoder } from "../../../src/wire/frames.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import type { Daemon } from "../daemon.ts";
import { type Reading, returnName } from "../evidence.ts";
import type { Fleet } from "../fleet.ts";
import { commandOf } from "../judge/return-body.ts";
import { SOCK_DIR } from "../settings.ts";

const RECONNECT_MS = 250;
const RETURN_TAG = /^salt\/job\/[^/]+\/ret\/(.+)$/;

function connect({ network }: Io, socket: string, attach: (connection: Connection) => void) {
  const attached = network.connect({ path: `${SOCK_DIR}/${socket}` }, (pipe) => {
    const connection = new Connection(pipe, { ...UNCOUNTED, failed: (_, error) => reportError(error) });
    attach(connection);
    return connection;
  });
  return attached.catch(() => undefined);
}

export async function writeBurst({ world, evidence }: Fleet, master: Daemon, count: number, bytes: number) {
  const { name: origin } = master;
  await connect(master.tools.io, "master_event_pull.ipc", (connection) => {
    const stem = `sim/${origin}/${evidence.bursts.length}`;
    const tags = Array.from({ length: count }, (_, index) => `${stem}/${index}`);
    const data = pack({ filler: Buffer.alloc(bytes) });
    world.journal.add(origin, "info", `is sent ${count} events ${stem}/* of ${bytes} bytes`);
    evidence.bursts.push({ origin, tags, writtenAtMs: world.nowMs });
    evidence.count("work: events written", count);
    const close = (): void => connection.close("all is written");
    connection.protocol = { read() {}, drained: close };
    connection.send(Buffer.concat(tags.map((tag) => encodeEvent({ tag, data }))));
    if (!connection.congested) close();
  });
}

/** Reads for as long as the machine is up. */
export async function witness(fleet: Fleet, master: Daemon): Promise<never> {
  const { io } = master.tools;
  for (;;) {
    const closed = Promise.withResolvers<void>();
    if (await openReader(fleet, master, true, closed.resolve)) await closed.promise;
    await sleep(io.clock, RECONNECT_MS);
  }
}

export function openReader({ world, evidence }: Fleet, master: Daemon, witness: boolean, closed = () => {}) {
  return connect(master.tools.io, "master_event_pub.ipc", (connection) => {
    const reading: Reading = { master: master.name, witness, openedAtMs: world.nowMs, seen: [], dropped: 0 };
    const decoder = new FrameDecoder(connection.inbox, Number.POSITIVE_INFINITY);
    evidence.readings.push(reading);
    connection.protocol = {
      read() {
        for (let frame = decoder.next(); frame; frame = decoder.next()) note(reading, decodeEvent(frame));
      },
      closed,
    };
  });
}

function note(reading: Reading, { tag, data }: SaltEvent): void {
  if (tag.startsWith("sim/")) reading.seen.push(tag);
  if (tag === "brine/events/dropped") reading.dropped += new Fields(data, "a notice").number("count") ?? 0;
  const minion = RETURN_TAG.exec(tag)?.[1];
  const command = minion && commandOf(new Fields(data, "a return"));
  if (command) reading.seen.push(returnName(command, minion));
}
