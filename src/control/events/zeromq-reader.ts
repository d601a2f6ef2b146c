/** One subscriber of the ZeroMQ event bus. A message is two frames: the tag, which is its topic, and the packed data. */
import { z } from "zod";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Bus, BusEvent, BusReader } from "../../flow/bus.ts";
import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Codec, CodecState, openCodec } from "../../wire/transport.ts";
import { zmtpMessage } from "../../wire/zmtp.ts";

const TOPIC_BYTES_MAX = 4096;
const TOPICS_MAX = 1000;
const SUBSCRIBE = 1;

export const ZEROMQ_READER = "event bus subscriber";
export const ZeromqReaderState = z.object({ codec: CodecState, topics: z.array(z.string()) });
type State = z.infer<typeof ZeromqReaderState>;

export class ZeromqReader implements Protocol {
  private readonly codec: Codec;
  private readonly reader: BusReader;
  private readonly topics: string[];

  constructor(
    private readonly connection: Connection,
    bus: Bus,
    { codec, topics }: State = { codec: { transport: "zeromq" }, topics: [] },
  ) {
    this.topics = topics;
    for (const topic of topics) connection.hold(topic.length + ENTRY_BYTES);
    this.codec = openCodec(codec, "PUB", connection.inbox, TOPIC_BYTES_MAX, (bytes) => connection.send(bytes));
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

  save(): Saved {
    return { kind: ZEROMQ_READER, state: { codec: this.codec.save(), topics: this.topics } satisfies State };
  }

  private encode({ tag, audience, frame, dataAt }: BusEvent): Buffer | undefined {
    return !audience && this.topics.some((topic) => tag.startsWith(topic))
      ? zmtpMessage([Buffer.from(tag), frame.subarray(dataAt)])
      : undefined;
  }
}
