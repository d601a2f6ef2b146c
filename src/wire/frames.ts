/** Salt's own framing, on its TCP transport and its event sockets: a stream of msgpack maps `{head, body}`. */
import { Fields } from "./fields.ts";
import type { Inbox } from "./inbox.ts";
import { mapHead, pack } from "./msgpack.ts";
import { PeerError } from "./peer-error.ts";
import { Scanner } from "./scan.ts";

export const FRAME_FIRST_BYTE = 0x82;
export const NO_HEAD = pack({});

const OPEN_HEAD = Buffer.concat([mapHead(2), pack("head")]);
const OPEN_BODY = pack("body");

/** Both are packed values. */
export interface Frame {
  head: Buffer;
  body: Buffer;
}

export function frame(head: Uint8Array, body: Uint8Array): Buffer {
  return Buffer.concat([OPEN_HEAD, head, OPEN_BODY, body]);
}

export function withLength(bytes: Uint8Array): Buffer {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/** The next run of bytes that has its length in front. */
export function takeWithLength(inbox: Inbox, bytesMax: number): Buffer | undefined {
  if (inbox.bytes.length < 4) return undefined;
  const length = inbox.bytes.readUInt32BE();
  if (length > bytesMax) throw new PeerError(`a message is larger than the limit of ${bytesMax} bytes`);
  return inbox.bytes.length < 4 + length ? undefined : inbox.take(4, 4 + length);
}

function parseFrame(packed: Buffer): Frame {
  const fields = new Fields(packed, "a frame");
  return { head: fields.needRaw("head"), body: fields.needRaw("body") };
}

export class FrameDecoder {
  private readonly scanner = new Scanner();

  constructor(
    private readonly inbox: Inbox,
    private readonly messageBytesMax: number,
  ) {}

  next(): Frame | undefined {
    const { bytes } = this.inbox;
    if (bytes.length === 0) return undefined;
    if (bytes[0] !== FRAME_FIRST_BYTE) {
      throw new PeerError("the peer does not speak Salt's TCP framing; check that both ends use the same transport");
    }
    if (!this.scanner.advance(bytes, this.messageBytesMax)) {
      this.inbox.awaited = this.scanner.awaited;
      return undefined;
    }
    const packed = this.inbox.take(0, this.scanner.at);
    this.scanner.reset(0);
    return parseFrame(packed);
  }

  /** On event sockets, some releases put a length before each frame. No allowed length starts like a bare frame. */
  nextInEitherFraming(): Frame | undefined {
    if (this.inbox.bytes[0] === FRAME_FIRST_BYTE) return this.next();
    const packed = takeWithLength(this.inbox, this.messageBytesMax);
    return packed && parseFrame(packed);
  }
}
