import { join } from "node:path";
import { encodeEvent } from "../../src/wire/events.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { untilStatus } from "./control.ts";
import type { EventReader } from "./event-reader.ts";
import type { MasterHost } from "./master-host.ts";
import { RawSocket } from "./raw-socket.ts";

/** Fires events on a master's bus, as a tool on its host does. */
export class EventWriter {
  private constructor(private readonly socket: RawSocket) {}

  static async connect(master: MasterHost): Promise<EventWriter> {
    return new EventWriter(await RawSocket.connect(join(master.sockDir, "master_event_pull.ipc")));
  }

  fire(tag: string, data: Record<string, unknown> = {}): void {
    this.socket.send(encodeEvent({ tag, data: pack(data) }));
  }

  [Symbol.dispose](): void {
    this.socket.pipe.close();
  }
}

export async function untilReaders(master: MasterHost, count: number): Promise<void> {
  await untilStatus(master, `${count} event readers`, ({ event_readers }) => event_readers === count);
}

/** The only reader of a Brine master's bus, once the master has it. */
export async function watchBus(master: MasterHost): Promise<EventReader> {
  await untilReaders(master, 0);
  const bus = await master.events();
  await untilReaders(master, 1);
  return bus;
}
