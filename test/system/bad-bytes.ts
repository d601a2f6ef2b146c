/** What a peer that is broken, or has dialled the wrong port, might send. */
import { frame, NO_HEAD, withLength } from "../../src/wire/frames.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { type SocketType, zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";

export type Samples = Record<string, Buffer>;

const hex = (digits: string): Buffer => Buffer.from(digits, "hex");
const cutShort = (bytes: Buffer): Buffer => bytes.subarray(0, -10);
const FILLER = pack("x".repeat(100));

export const GARBAGE: Samples = {
  "an HTTP request": Buffer.from("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
  "a TLS greeting": hex("160301020001000200030303".padEnd(200, "ab")),
};

export const BAD_SALT_FRAMES: Samples = {
  "half a frame": cutShort(frame(NO_HEAD, FILLER)),
  "a frame of 4 GB": frame(NO_HEAD, hex("c6ffffffff")),
  "a frame nested 5,000 deep": frame(NO_HEAD, Buffer.concat([Buffer.alloc(5000, 0x91), hex("c0")])),
  "a frame that is not msgpack": frame(NO_HEAD, hex("c1")),
  "a frame that holds a number": frame(NO_HEAD, pack(7)),
};

export const BAD_LENGTHS: Samples = {
  "half a message": cutShort(withLength(FILLER)),
  "a length of 2 GB": hex("7fffffff00"),
};

/** From a socket of the type that belongs there. */
export function badZmtp(type: SocketType): Samples {
  const opened = (bytes: Buffer): Buffer => Buffer.concat([zmtpOpening(type), bytes]);
  return {
    "half a ZMTP greeting": zmtpOpening(type).subarray(0, 30),
    "half a ZMTP message": opened(cutShort(zmtpMessage([FILLER]))),
    "a ZMTP frame of 2^63 bytes": opened(hex("027fffffffffffffff")),
    "a ZMTP frame with unknown flags": opened(hex("f000")),
    "the wrong ZeroMQ socket type": zmtpOpening(type === "REQ" ? "SUB" : "REQ"),
  };
}
