/** ZMTP 3.0 with the NULL mechanism, for either end of a connection. */
import type { Inbox } from "./inbox.ts";
import { PeerError } from "./peer-error.ts";

export type SocketType = "REQ" | "ROUTER" | "PUB" | "SUB";

const PEER_TYPES: Record<SocketType, readonly string[]> = {
  REQ: ["ROUTER", "REP"],
  ROUTER: ["REQ", "DEALER"],
  PUB: ["SUB", "XSUB"],
  SUB: ["PUB", "XPUB"],
};

export const ZMTP_FIRST_BYTE = 0xff;
const GREETING_BYTES = 64;
const MORE = 1;
const LONG = 2;
const COMMAND = 4;
const COMMAND_BYTES_MAX = 4096;
const PARTS_MAX = 8;

function frameHead(flags: number, size: number): Buffer {
  if (size < 256) return Buffer.of(flags, size);
  const head = Buffer.alloc(9);
  head[0] = flags | LONG;
  head.writeUIntBE(size, 3, 6);
  return head;
}

const shortString = (text: string): Buffer => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);

function command(name: string, data: Buffer): Buffer {
  const body = Buffer.concat([shortString(name), data]);
  return Buffer.concat([frameHead(COMMAND, body.length), body]);
}

/** The greeting and READY together. We offer 3.0, so subscriptions arrive as ordinary messages. */
export function zmtpOpening(type: SocketType): Buffer {
  const greeting = Buffer.alloc(GREETING_BYTES);
  greeting[0] = ZMTP_FIRST_BYTE;
  greeting.set([0x7f, 3, 0, ...Buffer.from("NULL")], 9);
  const socketType = Buffer.concat([shortString("Socket-Type"), Buffer.of(0, 0, 0), shortString(type)]);
  return Buffer.concat([greeting, command("READY", socketType)]);
}

export function zmtpMessage(parts: readonly Uint8Array[]): Buffer {
  const frames: Uint8Array[] = [];
  for (const [index, part] of parts.entries()) {
    frames.push(frameHead(index < parts.length - 1 ? MORE : 0, part.length), part);
  }
  return Buffer.concat(frames);
}

/** libzmq answers this from its own thread, however busy the program above it is. */
export const ZMTP_PING = command("PING", Buffer.alloc(2));

export const ZMTP_STAGES = ["greeting", "handshake", "traffic"] as const;

export class ZmtpDecoder {
  /** The name that the peer has given its socket, if any. It proves nothing. */
  identity: string | undefined;
  stage: (typeof ZMTP_STAGES)[number] = "greeting";
  /** The frames of the message so far, as offsets into the inbox, which keeps their bytes until it is whole. */
  private parts: [start: number, end: number][] = [];

  constructor(
    private readonly type: SocketType,
    private readonly inbox: Inbox,
    private readonly messageBytesMax: number,
    private readonly send: (bytes: Buffer) => void,
  ) {}

  /** Whether the peer's READY has come. libzmq drops a peer that sends messages sooner. */
  get ready(): boolean {
    return this.stage === "traffic";
  }

  /** The parts of the next whole message. Commands are handled on the way. */
  next(): Buffer[] | undefined {
    if (this.stage === "greeting" && !this.readGreeting()) return undefined;
    for (;;) {
      const { bytes } = this.inbox;
      const at = this.parts.at(-1)?.[1] ?? 0;
      const flags = bytes[at];
      if (flags === undefined) return undefined;
      if (flags > (MORE | LONG | COMMAND)) throw new PeerError("a ZMTP frame has unknown flags");
      const start = at + (flags & LONG ? 9 : 2);
      if (start > bytes.length) return undefined;
      const end = start + (flags & LONG ? Number(bytes.readBigUInt64BE(at + 1)) : bytes.readUInt8(at + 1));
      const limit = flags & COMMAND ? COMMAND_BYTES_MAX : this.messageBytesMax;
      if (end > limit) throw new PeerError(`a message is larger than the limit of ${limit} bytes`);
      if (flags & COMMAND ? at > 0 : !this.ready) throw new PeerError("a ZMTP frame is out of order");
      if (end > bytes.length) return undefined;

      if (flags & COMMAND) {
        this.obey(this.inbox.take(start, end));
      } else if (this.parts.push([start, end]) > PARTS_MAX) {
        throw new PeerError(`a ZMTP message has over ${PARTS_MAX} parts`);
      } else if (!(flags & MORE)) {
        const message = this.inbox.take(0, end);
        return this.parts.splice(0).map(([from, to]) => message.subarray(from, to));
      }
    }
  }

  private readGreeting(): boolean {
    const { bytes } = this.inbox;
    if ((bytes[0] ?? ZMTP_FIRST_BYTE) !== ZMTP_FIRST_BYTE || ((bytes[9] ?? 1) & 1) === 0) {
      throw new PeerError("the peer does not speak ZMTP; check that both ends use the same transport");
    }
    if ((bytes[10] ?? 3) < 3) throw new PeerError("the peer speaks a ZMTP older than 3.0");
    if (bytes.length < GREETING_BYTES) return false;
    if (this.inbox.take(0, GREETING_BYTES).toString("latin1", 12, 17) !== "NULL\0") {
      throw new PeerError("the peer wants a ZMTP mechanism other than NULL");
    }
    this.stage = "handshake";
    return true;
  }

  private obey(body: Buffer): void {
    const dataAt = 1 + (body[0] ?? 0);
    const name = body.toString("latin1", 1, dataAt);
    const data = body.subarray(dataAt);
    if (name === "ERROR") throw new PeerError(`the peer reports a ZMTP error: ${data.toString("latin1", 1)}`);
    if (this.stage === "handshake") {
      const peerType = name === "READY" ? propertyIn(data, "socket-type", 16) : undefined;
      if (!PEER_TYPES[this.type].includes(peerType ?? "")) {
        throw new PeerError(`a ZeroMQ ${peerType ?? "untyped"} socket cannot talk to a ${this.type}; check the port`);
      }
      this.identity = propertyIn(data, "identity", 255);
      this.stage = "traffic";
    } else if (name === "PING") {
      this.send(command("PONG", data.subarray(2, 18)));
    }
  }
}

function propertyIn(properties: Buffer, wanted: string, bytesMax: number): string | undefined {
  for (let at = 0; at < properties.length; ) {
    const valueAt = at + 1 + properties.readUInt8(at) + 4;
    if (valueAt > properties.length) break;
    const end = valueAt + properties.readUInt32BE(valueAt - 4);
    const name = properties.toString("latin1", at + 1, valueAt - 4);
    if (name.toLowerCase() === wanted) return properties.toString("utf8", valueAt, Math.min(end, valueAt + bytesMax));
    at = end;
  }
  return undefined;
}
