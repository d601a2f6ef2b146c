import { describe, expect, test } from "bun:test";
import { type Frame, FrameDecoder, frame, takeWithLength, withLength } from "../../src/wire/frames.ts";
import { decoderContract, expectRefusal, feed, hex, join, type Open } from "./feed.ts";
import { FORMATS, smallMap, str } from "./values.ts";

const LIMIT = 400;

const bare: Open<Frame> = (inbox) => {
  const decoder = new FrameDecoder(inbox, LIMIT);
  return () => decoder.next();
};
const either: Open<Frame> = (inbox) => {
  const decoder = new FrameDecoder(inbox, LIMIT);
  return () => decoder.nextInEitherFraming();
};
const counted: Open<Buffer> = (inbox) => () => takeWithLength(inbox, LIMIT);

const request = {
  head: smallMap(["mid", str("7")]),
  body: join(Buffer.of(0xdc, 0, FORMATS.length), ...FORMATS.map(([, , packed]) => packed)),
};
const reply = { head: hex("80"), body: hex("c0") };
const packed = ({ head, body }: Frame): Buffer => smallMap(["head", head], ["body", body]);
const length = (bytes: number): Buffer => hex(bytes.toString(16).padStart(8, "0"));
const prefixed = (bytes: Buffer): Buffer => join(length(bytes.length), bytes);

test("encodes both framings", () => {
  expect(frame(request.head, request.body)).toEqual(packed(request));
  expect(withLength(join("abc"))).toEqual(hex("00000003 616263"));
});

describe("bare frames", () => {
  const bodyFirst = smallMap(["body", reply.body], ["head", reply.head]);
  decoderContract(bare, join(packed(request), bodyFirst, packed(request)), [request, reply, request], hex("82 a4 68"));

  test("the limit is for each frame, and is enforced from a head", () => {
    const opening = (bytes: number) => packed({ head: hex("80"), body: join(hex("c6"), length(bytes)) });
    const fits = LIMIT - opening(0).length;
    const largest = join(opening(fits), Buffer.alloc(fits));
    expect(feed(bare, join(largest, largest)).messages).toHaveLength(2);
    expectRefusal(() => feed(bare, opening(fits + 1)), `limit of ${LIMIT} bytes`);
  });

  test("another protocol is refused at its first byte", () => {
    for (const first of ["ff", "47", "16"]) expectRefusal(() => feed(bare, hex(first)), "same transport");
  });

  test("a frame needs its head and its body", () => {
    expectRefusal(() => feed(bare, smallMap(["head", hex("80")], ["bod", hex("c0")])), 'no valid "body"');
    expectRefusal(() => feed(bare, smallMap(["hed", hex("80")], ["body", hex("c0")])), 'no valid "head"');
  });
});

describe("frames on an event socket", () => {
  const stream = join(prefixed(packed(request)), packed(request), packed(reply), prefixed(packed(reply)));
  decoderContract(either, stream, [request, request, reply, reply], hex("000000"));

  test("a length must cover exactly one frame", () => {
    expectRefusal(() => feed(either, prefixed(join(packed(reply), hex("c0")))), "stray bytes");
    expectRefusal(() => feed(either, prefixed(packed(reply).subarray(0, -1))), "cut short");
  });
});

describe("runs with a length", () => {
  const runs = [join("one"), hex(""), Buffer.alloc(LIMIT, 0x82)];
  decoderContract(counted, join(...runs.map(prefixed)), runs, hex("00000002 61"));

  test("an oversized one is refused from its length", () => {
    expect(feed(counted, length(LIMIT)).messages).toEqual([]);
    expectRefusal(() => feed(counted, length(LIMIT + 1)), `limit of ${LIMIT} bytes`);
  });
});
