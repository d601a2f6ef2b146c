/** One subscriber of the ZeroMQ event bus. A message is two frames: the tag, which is its topic, and the packed data. */
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Bus, BusEvent, BusReader } from "../../flow/bus.ts";
import type { Connection, Protocol } from "../../flow/connection.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Codec, openCodec } from "../../wire/transport.ts";
import { zmtpMessage } from "../../wire/zmtp.ts";

const TOPIC_BYTES_MAX = 4096;
const TOPICS_MAX = 1000;
const SUBSCRIBE = 1;

export class ZeromqReader implements Protocol {
  private readonly codec: Codec;
  private readonly reader: BusReader;
  private readonly topics: string[] = [];

  constructor(
    private readonly connection: Connection,
    bus: Bus,
  ) {
    this.codec = openCodec("zeromq", "PUB", connection.inbox, TOPIC_BYTES_MAX, (bytes) => connection.send(bytes));
    this.reader = bus.addReader(connection, (event) => this.encode(event));
  }

  read(): void {
    for (let message = this.codec.next(); message; message = this.codec.next()) {
      const topic = message.body.toString("utf8", 1);
      const bytes = topic.length + ENTRY_BYTES;
      if (message.body[0] === SUBSCRIBE) {
        if (this.topics.push(topic) > TOPICS_MAX) throw new PeerError(`a reader has over ${TOPICS_MAX} topics`);
        this.connection.hold(bytes);
      } else if (this.topics.includes(topic)) {
        this.topics.splice(this.topics.indexOf(topic), 1);
        this.connection.hold(-bytes);
      }
    }
  }

  drained(): void {
    this.reader.wake();
  }

  closed(): void {
    this.reader.remove();
  }

  private encode({ tag, audience, frame, dataAt }: BusEvent): Buffer | undefined {
    return !audience && this.topics.some((topic) => tag.startsWith(topic))
      ? zmtpMessage([Buffer.from(tag), frame.subarray(dataAt)])
      : undefined;
  }
}
