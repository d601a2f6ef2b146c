import { expect, test } from "bun:test";
import { FrameCipher } from "../../src/link/brine/frame-cipher.ts";
import { greeting, Link } from "../../src/link/brine/link.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { rig } from "../flow/rig.ts";

const BEAT_MS = 500;
const SESSION = new Cipher(Buffer.alloc(KEY_BYTES).toString("base64"));

/** Two ends of a link, whose bytes move only when the test says so. */
function linked() {
  const { context, accept, clock, quotas } = rig(64e6);
  const offer = { ...greeting(context, "0".repeat(32), BEAT_MS / 1000), relay: true };
  const welcome = { ...greeting(context, "1".repeat(32), BEAT_MS / 1000), last_publish: 0 };
  function end(sends: "up" | "down", receives: "up" | "down") {
    const { pipe, connection } = accept();
    const messages: [lane: string, bytes: number][] = [];
    const acknowledged: unknown[] = [];
    const cipher = (direction: "up" | "down") => new FrameCipher(SESSION, offer, welcome, direction);
    const link = new Link(
      context,
      connection,
      { sending: cipher(sends), receiving: cipher(receives) },
      sends === "up" ? { ours: offer, theirs: welcome } : { ours: welcome, theirs: offer },
      {
        message: (lane, message) => messages.push([lane, message.length]),
        acknowledged: (...ack) => acknowledged.push(ack),
        closed() {},
      },
    );
    return { link, pipe, connection, messages, acknowledged, sent: () => Buffer.concat(pipe.writes.splice(0)) };
  }
  return { below: end("up", "down"), above: end("down", "up"), clock, quotas, credit: welcome.credit };
}

test("credit is spent by one lane alone, and comes back with the acknowledgement", () => {
  const { below, above, credit, quotas } = linked();
  below.link.send("events", Buffer.alloc(credit));
  above.connection.data(below.sent());
  expect([below.link.creditLeft("events"), below.link.creditLeft("returns")]).toEqual([0, credit]);
  expect(quotas.connections.bytes).toBe(credit);

  above.link.acknowledge("events", 1, [7]);
  below.connection.data(above.sent());
  expect(below.acknowledged).toEqual([["events", 1, [7]]]);
  expect([below.link.creditLeft("events"), quotas.connections.bytes]).toEqual([credit, 0]);
});

test("a small message overtakes a large one in another lane, however the bytes are cut", () => {
  const { below, above } = linked();
  below.pipe.room = 0;
  below.link.send("backlog", Buffer.alloc(500_000));
  below.link.send("returns", Buffer.alloc(10));
  below.pipe.makeRoom();
  const bytes = below.sent();
  for (let at = 0; at < bytes.length; at += 997) above.connection.data(bytes.subarray(at, at + 997));
  expect(above.messages).toEqual([
    ["returns", 10],
    ["backlog", 500_000],
  ]);
});

test.each([
  ["replayed", (first: Buffer) => [first, first], 1],
  ["left out", (_first: Buffer, second: Buffer) => [second], 0],
  ["changed", (first: Buffer) => [first.fill(~(first[6] ?? 0), 6, 7)], 0],
])("a frame that is %s closes the link", (_what, tamper, delivered) => {
  const { below, above } = linked();
  const frame = () => {
    below.link.send("returns", Buffer.alloc(10));
    return below.sent();
  };
  above.connection.data(Buffer.concat(tamper(frame(), frame())));
  expect([above.connection.open, above.messages.length]).toEqual([false, delivered]);
});

test("a peer that sends beyond its credit is cut off", () => {
  const { below, above } = linked();
  for (let count = 0; count < 3; count++) below.link.send("events", Buffer.alloc(600_000));
  above.connection.data(below.sent());
  expect(above.connection.closeReason).toBe("the peer sent beyond its credit");
});

test("heartbeats keep an idle link open, and their absence closes it", () => {
  const { below, above, clock } = linked();
  for (let beats = 0; beats < 10; beats++) {
    clock.pass(BEAT_MS);
    above.connection.data(below.sent());
    below.connection.data(above.sent());
  }
  expect([below.connection.open, above.connection.open]).toEqual([true, true]);
  clock.pass(4 * BEAT_MS);
  expect(below.connection.closeReason).toBe("nothing came for 4 heartbeats");
});

test("time in transit is charged to a deadline", () => {
  const { below, above, clock } = linked();
  below.link.resume(0);
  clock.pass(300);
  above.connection.data(below.sent());
  expect(above.link.onPeerClock(clock.steady() + 5000)).toBe(clock.steady() + 4700);
});
