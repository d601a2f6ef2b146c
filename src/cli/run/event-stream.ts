/** The events of the master on this host, for a command that prints them. It outlasts a restart. */
import { join } from "node:path";
import { UNCOUNTED } from "../../control/socket/client.ts";
import { Connection } from "../../flow/connection.ts";
import { clock } from "../../io/clock.ts";
import { network } from "../../io/network.ts";
import { sleep } from "../../io/timing.ts";
import { decodeValue, withSortedKeys } from "../../python/value.ts";
import { decodeEvent, type SaltEvent } from "../../wire/events.ts";
import { FrameDecoder } from "../../wire/frames.ts";
import { renderJson } from "../output/json.ts";
import { printable } from "../output/printable.ts";
import { toJsonLine } from "../output/printer.ts";

const RETRY_MS = 200;
const EVENT_BYTES_MAX = 1024 * 1024 * 1024;
const DROP_NOTICE = "brine/events/dropped";

export class EventStream {
  private readonly path: string;
  private connection: Connection | undefined;

  constructor(
    sockDir: string,
    private readonly warn: (text: string) => void,
  ) {
    this.path = join(sockDir, "master_event_pub.ipc");
  }

  async listen(take: (event: SaltEvent) => "more" | "enough"): Promise<void> {
    let connection = await this.connect().catch(() => {
      throw new Error(`cannot connect to ${this.path}; is the master running, and are you its user?`);
    });
    process.stdout.on("drain", () => connection.resume());
    while ((await this.read(connection, take)) === "more") {
      this.warn("the master is away, and events may be missed; waiting for it");
      while (!connection.open) {
        await sleep(clock, RETRY_MS);
        connection = await this.connect().catch(() => connection);
      }
    }
  }

  show({ tag, data }: SaltEvent, pretty = false): void {
    const json = pretty ? renderJson(withSortedKeys(decodeValue(data)), 4) : toJsonLine(data);
    // A slow pipe becomes a slow reader, whose backlog the master bounds.
    if (!process.stdout.write(`${printable(tag)}\t${json}\n`)) this.connection?.pause();
  }

  private async connect(): Promise<Connection> {
    this.connection = await network.connect({ path: this.path }, (pipe) => new Connection(pipe, UNCOUNTED));
    return this.connection;
  }

  /** Resolves when the connection has closed. */
  private read(connection: Connection, take: (event: SaltEvent) => "more" | "enough"): Promise<"more" | "enough"> {
    const decoder = new FrameDecoder(connection.inbox, EVENT_BYTES_MAX);
    return new Promise((resolve) => {
      const read = (): void => {
        for (let frame = decoder.nextInEitherFraming(); frame && connection.open; ) {
          const event = decodeEvent(frame);
          if (event.tag === DROP_NOTICE) this.warn(`some events were dropped: ${toJsonLine(event.data)}`);
          if (take(event) === "enough") {
            resolve("enough");
            connection.close("enough");
          }
          frame = decoder.nextInEitherFraming();
        }
      };
      connection.protocol = { read, closed: () => resolve("more") };
      if (!connection.open) resolve("more");
    });
  }
}
