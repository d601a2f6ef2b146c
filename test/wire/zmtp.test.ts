import { describe, expect, test } from "bun:test";
import { Inbox } from "../../src/wire/inbox.ts";
import { type SocketType, ZmtpDecoder, zmtpMessage } from "../../src/wire/zmtp.ts";
import { decoderContract, expectRefusal, feed, hex, join, type Open } from "./feed.ts";
import { command, greeting, longHead, opening, property } from "./zmtp-bytes.ts";

const LIMIT = 500;

function as(type: SocketType, sent: Buffer[] = []): Open<Buffer[]> {
  return (inbox) => {
    const decoder = new ZmtpDecoder(type, inbox, LIMIT, (bytes) => sent.push(bytes));
    return () => decoder.next();
  };
}

const afterOpening = (...bytes: Buffer[]) => feed(as("ROUTER"), join(opening("REQ"), ...bytes)).messages;

describe("a stream", () => {
  const long = Buffer.alloc(300, 0xff);
  const stream = join(
    opening("REQ"),
    hex("01 00 00 02 6869"),
    command("PING", hex("0000")),
    join(hex("01 01 61"), longHead(1, 300), long, hex("00 00")),
    join(longHead(0, 1), "z"),
  );
  const messages = [[hex(""), join("hi")], [join("a"), long, hex("")], [join("z")]];
  decoderContract(as("ROUTER"), stream, messages, hex("01 00 00 05 61"));
});

test("frames turn long at 256 bytes", () => {
  expect(zmtpMessage([hex(""), Buffer.alloc(255)])).toEqual(join(hex("01 00 00 ff"), Buffer.alloc(255)));
  expect(zmtpMessage([Buffer.alloc(256)])).toEqual(join(longHead(0, 256), Buffer.alloc(256)));
});

describe("the handshake", () => {
  test("is ready only with the last byte of READY", () => {
    const inbox = new Inbox();
    const decoder = new ZmtpDecoder("SUB", inbox, LIMIT, () => {});
    for (const byte of opening("PUB")) {
      expect(decoder.ready).toBe(false);
      inbox.push(Buffer.of(byte));
      decoder.next();
    }
    expect(decoder.ready).toBe(true);
  });

  test.each<[SocketType, string[]]>([
    ["ROUTER", ["REQ", "DEALER"]],
    ["REQ", ["REP", "ROUTER"]],
    ["PUB", ["SUB", "XSUB"]],
    ["SUB", ["PUB", "XPUB"]],
  ])("a %s talks only to %p", (type, allowed) => {
    for (const peer of ["REQ", "DEALER", "REP", "ROUTER", "SUB", "XSUB", "PUB", "XPUB", "PUSH"]) {
      const talk = () => feed(as(type), opening(peer), hex("00 01 61")).messages;
      if (allowed.includes(peer)) expect(talk()).toEqual([[join("a")]]);
      else expectRefusal(talk, `${peer} socket cannot talk to a ${type}`);
    }
  });

  test("property names have no case", () => {
    const ready = command("READY", property("socket-TYPE", "REQ"));
    expect(feed(as("ROUTER"), greeting(), ready, hex("00 00")).messages).toEqual([[hex("")]]);
  });

  test.each([
    ["another protocol", hex("82"), "does not speak ZMTP"],
    ["a bad signature", hex("ff 0000000000000001 7e"), "does not speak ZMTP"],
    ["ZMTP 2", greeting("0100").subarray(0, 11), "older than 3.0"],
    ["CURVE", greeting("0301", "CURVE"), "other than NULL"],
    ["a message before READY", join(greeting(), hex("00 01")), "out of order"],
    ["another command before READY", join(greeting(), command("PING", hex("0000"))), "untyped"],
    ["a READY with no type", join(greeting(), command("READY", property("Identity", "a"))), "untyped"],
    ["a READY cut short", join(greeting(), command("READY", hex("0b 536f"))), "untyped"],
    ["an ERROR", join(greeting(), command("ERROR", join(hex("04"), "busy"))), "ZMTP error: busy"],
  ])("refuses %s", (_name, bytes, reason) => {
    expectRefusal(() => feed(as("ROUTER"), bytes), reason);
  });
});

describe("limits", () => {
  test("an oversized frame is refused from its head", () => {
    const fits = Buffer.alloc(LIMIT - 9);
    expect(afterOpening(longHead(0, fits.length), fits, longHead(0, fits.length), fits)).toEqual([[fits], [fits]]);
    for (const size of [fits.length + 1, 2 ** 32, 2n ** 64n - 1n]) {
      expectRefusal(() => afterOpening(longHead(0, size)), `limit of ${LIMIT} bytes`);
    }
  });

  test("the parts of a message count together", () => {
    const first = join(hex("01 f8"), Buffer.alloc(248));
    expect(afterOpening(first, hex("00 f8"), Buffer.alloc(248))).toHaveLength(1);
    expectRefusal(() => afterOpening(first, hex("00 f9")), `limit of ${LIMIT} bytes`);
  });

  test("a message has at most eight parts", () => {
    expect(afterOpening(hex(`${"0100".repeat(7)} 0000`))[0]).toHaveLength(8);
    expectRefusal(() => afterOpening(hex("0100".repeat(9))), "over 8 parts");
  });

  test("a command has a limit of its own", () => {
    expect(afterOpening(longHead(4, 4087), Buffer.alloc(4087), hex("00 00"))).toEqual([[hex("")]]);
    expectRefusal(() => afterOpening(longHead(4, 4088)), "limit of 4096 bytes");
  });

  test("unknown flags, and a command inside a message, are refused", () => {
    expectRefusal(() => afterOpening(hex("08")), "unknown flags");
    expectRefusal(() => afterOpening(hex("01 00"), command("PING", hex("0000"))), "out of order");
  });
});

test("a PING is answered with its context, cut to sixteen bytes, and a PONG is not answered", () => {
  const sent: Buffer[] = [];
  const pings = ["", "ctx", "x".repeat(20)].map((context) => command("PING", join(hex("0064"), context)));
  feed(as("SUB", sent), opening("PUB"), ...pings, command("PONG"));
  expect(sent).toEqual(["", "ctx", "x".repeat(16)].map((context) => command("PONG", join(context))));
});
