import type { Connection } from "../../flow/connection.ts";
import { takeWithLength } from "../../wire/frames.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Ciphers, FrameCipher, TAG_BYTES } from "./frame-cipher.ts";
import { LINK_LANES, type LinkLane } from "./messages.ts";
import { CHUNK_BYTES } from "./sizes.ts";

/** In the order of their numbers on the wire. Version 3 added those from `zstdChunk` on. */
const FRAME_TYPES = [
  "chunk",
  "lastChunk",
  "ack",
  "beat",
  "resume",
  "ask",
  "grant",
  "zstdChunk",
  "zstdLastChunk",
  "receipt",
  "restarted",
  "retell",
] as const;
export type FrameType = (typeof FRAME_TYPES)[number];

const FRAME_BYTES_MAX = 2 + CHUNK_BYTES + TAG_BYTES;

export interface Frame {
  /** Undefined for one that a later release has added. */
  type: FrameType | undefined;
  lane: LinkLane;
  payload: Buffer;
}

/** Frames on a connection. The first byte of one is its type, and the second its lane. */
export class Framer {
  private readonly sending: FrameCipher;
  private readonly receiving: FrameCipher;

  constructor(
    readonly connection: Connection,
    ciphers: Ciphers,
  ) {
    this.sending = new FrameCipher(ciphers.sending);
    this.receiving = new FrameCipher(ciphers.receiving);
  }

  send(type: FrameType, lane: LinkLane, ...payload: Buffer[]): void {
    const head = Buffer.of(FRAME_TYPES.indexOf(type), LINK_LANES.indexOf(lane));
    this.connection.send(this.sending.seal([head, ...payload]));
  }

  next(): Frame | undefined {
    const sealed = this.connection.open && takeWithLength(this.connection.inbox, FRAME_BYTES_MAX);
    if (!sealed) return undefined;
    const frame = this.receiving.open(sealed);
    const lane = LINK_LANES[frame[1] ?? -1];
    if (!lane) throw new PeerError("a frame names an unknown lane");
    return { type: FRAME_TYPES[frame[0] ?? -1], lane, payload: frame.subarray(2) };
  }

  save(): Ciphers {
    return { sending: this.sending.save(), receiving: this.receiving.save() };
  }
}
