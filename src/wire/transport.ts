/** One face for Salt's two transports, so that nothing above needs to know which a peer uses. */
import { z } from "zod";
import { bytesOf } from "./fields.ts";
import { FRAME_FIRST_BYTE, FrameDecoder, frame, NO_HEAD } from "./frames.ts";
import type { Inbox } from "./inbox.ts";
import { pack, packBytes } from "./msgpack.ts";
import { PeerError } from "./peer-error.ts";
import { type SocketType, ZMTP_FIRST_BYTE, ZMTP_STAGES, ZmtpDecoder, zmtpMessage, zmtpOpening } from "./zmtp.ts";

export type Transport = "zeromq" | "tcp";

/** What must be sent back with a reply: the frames before the body on ZeroMQ, the head on TCP. */
export type Route = readonly Buffer[];

export interface Message {
  route: Route;
  body: Buffer;
}

/** All that a codec knows beyond its inbox, which keeps a message's bytes until it is whole. */
export const CodecState = z.object({
  transport: z.enum(["zeromq", "tcp"]),
  stage: z.enum(ZMTP_STAGES).optional(),
  identity: z.string().optional(),
});
export type CodecState = z.infer<typeof CodecState>;

export interface Codec {
  readonly transport: Transport;
  /** Whether messages may be sent yet. */
  readonly ready: boolean;
  /** What a ZeroMQ peer calls its socket. */
  readonly identity?: string | undefined;
  next(): Message | undefined;
  encode(route: Route, body: Uint8Array): Buffer;
  save(): CodecState;
}

/** A client always speaks first, and its first byte tells. */
export function detectTransport(inbox: Inbox): Transport {
  if (inbox.bytes[0] === ZMTP_FIRST_BYTE) return "zeromq";
  if (inbox.bytes[0] === FRAME_FIRST_BYTE) return "tcp";
  throw new PeerError("the peer speaks neither ZeroMQ nor Salt's TCP framing");
}

class ZeromqCodec implements Codec {
  readonly transport = "zeromq";

  constructor(private readonly decoder: ZmtpDecoder) {}

  get ready(): boolean {
    return this.decoder.ready;
  }
  get identity(): string | undefined {
    return this.decoder.identity;
  }
  next(): Message | undefined {
    const route = this.decoder.next();
    const body = route?.pop();
    return route && body && { route, body };
  }
  encode(route: Route, body: Uint8Array): Buffer {
    return zmtpMessage([...route, body]);
  }
  save(): CodecState {
    return { transport: this.transport, stage: this.decoder.stage, identity: this.identity };
  }
}

class TcpCodec implements Codec {
  readonly transport = "tcp";
  readonly ready = true;

  constructor(private readonly decoder: FrameDecoder) {}

  next(): Message | undefined {
    const next = this.decoder.next();
    return next && { route: [next.head], body: next.body };
  }
  encode(route: Route, body: Uint8Array): Buffer {
    return frame(route[0] ?? NO_HEAD, body);
  }
  save(): CodecState {
    return { transport: this.transport };
  }
}

/** Sends the transport's opening bytes, unless it goes on from a saved state. `type` is our end's part on ZeroMQ. */
export function openCodec(
  from: Transport | CodecState,
  type: SocketType,
  inbox: Inbox,
  messageBytesMax: number,
  send: (bytes: Buffer) => void,
): Codec {
  const { transport, stage, identity }: CodecState = typeof from === "string" ? { transport: from } : from;
  if (transport === "tcp") return new TcpCodec(new FrameDecoder(inbox, messageBytesMax));
  const decoder = new ZmtpDecoder(type, inbox, messageBytesMax, send);
  if (stage) Object.assign(decoder, { stage, identity });
  else send(zmtpOpening(type));
  return new ZeromqCodec(decoder);
}

/** A REQ socket's route is one empty frame. On TCP, `mid` pairs a reply with its request. */
export function requestRoute(transport: Transport, mid: string): Route {
  return [transport === "zeromq" ? Buffer.alloc(0) : pack({ mid })];
}

/** A ZeroMQ subscriber with `zmq_filtering` needs a topic frame, and one without it logs an error for each. */
export type PublishForm = "tcp" | "zeromq" | "zeromq-filtered";

const BROADCAST_TOPIC = Buffer.from("broadcast");

export function encodePublish(form: PublishForm, envelope: Buffer): Buffer {
  // 3007 and 3008 drop a TCP publish unless its envelope is packed again, as bytes.
  if (form === "tcp") return frame(NO_HEAD, packBytes(envelope));
  return zmtpMessage(form === "zeromq" ? [envelope] : [BROADCAST_TOPIC, envelope]);
}

/** A 3006 master on TCP sends the envelope as a map, and later ones as bytes. */
export function envelopeOfPublish({ body }: Message): Buffer {
  return bytesOf(body) ?? body;
}
