/** ZMTP 3.0 with the NULL mechanism, for either end of a connection. */
import type { Inbox } from "./inbox.ts";
import { PeerError } from "./peer-error.ts";
import { Writer } from "./writer.ts";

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
const NO_BYTES = Buffer.alloc(0);

const writer = new Writer();

function writeFrame(flags: number, body: Uint8Array): Writer {
  if (body.length < 256) writer.head(flags, 1, body.length);
  else writer.head(flags | LONG, 4, 0).unsigned(4, body.length);
  return writer.bytes(body);
}

const shortString = (text: string): Buffer => Buffer.concat([Buffer.of(text.length), Buffer.from(text)]);

function command(name: string, data: Buffer): Buffer {
  writer.begin();
  return writeFrame(COMMAND, Buffer.concat([shortString(name), data])).finish();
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
  writer.begin();
  for (let index = 0; index < parts.length; index++) {
    writeFrame(index < parts.length - 1 ? MORE : 0, parts[index] as Uint8Array);
  }
  return writer.finish();
}

/** libzmq answers this from its own thread, however busy the program above it is. */
export const ZMTP_PING = command("PING", Buffer.alloc(2));

export const ZMTP_STAGES = ["greeting", "handshake", "traffic"] as const;

export class ZmtpDecoder {
  /** The name that the peer has given its socket, if any. It proves nothing. */
  identity: string | undefined;
  stage: (typeof ZMTP_STAGES)[number] = "greeting";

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
    // The inbox keeps a message's frames until it is whole, and their few heads are read again each time.
    const parts: Buffer[] = [];
    for (let at = 0; ; ) {
      const { bytes } = this.inbox;
      const flags = bytes[at];
      if (flags === undefined) return undefined;
      if (flags > (MORE | LONG | COMMAND)) throw new PeerError("a ZMTP frame has unknown flags");
      const start = at + (flags & LONG ? 9 : 2);
      if (start > bytes.length) return undefined;
      const size = flags & LONG ? 2 ** 32 * bytes.readUInt32BE(at + 1) + bytes.readUInt32BE(at + 5) : bytes[at + 1];
      const end = start + (size as number);
      const limit = flags & COMMAND ? COMMAND_BYTES_MAX : this.messageBytesMax;
      if (end > limit) throw new PeerError(`a message is larger than the limit of ${limit} bytes`);
      if (flags & COMMAND ? at > 0 : !this.ready) throw new PeerError("a ZMTP frame is out of order");
      this.inbox.awaited = end;
      if (end > bytes.length) return undefined;

      if (flags & COMMAND) {
        this.obey(this.inbox.take(start, end));
        continue;
      }
      if (parts.length === PARTS_MAX) throw new PeerError(`a ZMTP message has over ${PARTS_MAX} parts`);
      if (!(flags & MORE)) return [...parts, this.inbox.take(start, end)];
      parts.push(start === end ? NO_BYTES : bytes.subarray(start, end));
      at = end;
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
