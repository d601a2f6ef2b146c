import { describe, expect, test } from "bun:test";
import { checkTag, decodeEvent, encodeEvent, formatStamp, type SaltEvent } from "../../src/wire/events.ts";
import { FrameDecoder } from "../../src/wire/frames.ts";
import { decoderContract, expectRefusal, hex, join, type Open } from "./feed.ts";
import { smallMap, str } from "./values.ts";

const open: Open<SaltEvent> = (inbox) => {
  const decoder = new FrameDecoder(inbox, 1000);
  return () => {
    const frame = decoder.nextInEitherFraming();
    return frame && decodeEvent(frame);
  };
};

describe("a stream of events", () => {
  const events = [
    { tag: "salt/job/1/ret/wéb", data: smallMap(["return", str("two\n\nparagraphs")], ["raw", hex("a1 ff")]) },
    { tag: "", data: hex("80") },
  ];
  decoderContract(open, join(...events.map(encodeEvent)), events, hex("82"));
});

test("an event is a tag, an empty line and one map", () => {
  const decode = (...parts: (string | Buffer)[]) => {
    const body = join(...parts);
    return decodeEvent({ head: hex("80"), body: join(Buffer.of(0xc4, body.length), body) });
  };
  expect(decode("a\n\n", hex("80"))).toEqual({ tag: "a", data: hex("80") });
  expectRefusal(() => decode("a\n", hex("80")), "no tag");
  expectRefusal(() => decode("a\n\n", hex("90")), "not a map");
  expectRefusal(() => decode("a\n\n", hex("80 80")), "stray bytes");
  expectRefusal(() => decodeEvent({ head: hex("80"), body: hex("80") }), "no tag");
});

test("a tag can neither hold the separator nor complete it", () => {
  expect(checkTag("a\nb")).toBe("a\nb");
  expectRefusal(() => checkTag("a\n\nb"), "empty line");
  expectRefusal(() => checkTag("a\n"), "empty line");
});

test("a tag's length is capped", () => {
  expect(checkTag("a".repeat(4096))).toHaveLength(4096);
  expectRefusal(() => checkTag("a".repeat(4097)), "over 4096");
});

test("a stamp is UTC with six digits of fraction", () => {
  const second = Date.UTC(2026, 0, 2, 3, 4, 5);
  expect(formatStamp(second)).toBe("2026-01-02T03:04:05.000000");
  expect(formatStamp(second + 7.0625)).toBe("2026-01-02T03:04:05.007062");
});
