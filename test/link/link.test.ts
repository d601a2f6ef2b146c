import { expect, test } from "bun:test";
import { FrameCipher } from "../../src/link/brine/frame-cipher.ts";
import { greeting, Link } from "../../src/link/brine/link.ts";
import type { LinkLane } from "../../src/link/brine/messages.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { rig } from "../flow/rig.ts";

const BEAT_MS = 500;
const MEMORY = 64e6;
/** The largest that the memory allows. */
const LARGE = MEMORY / 8;
const SESSION = new Cipher(Buffer.alloc(KEY_BYTES).toString("base64"));

/** Two ends of a link, whose bytes move only when the test says so. */
function linked(lower = rig(MEMORY), upper = rig(MEMORY)) {
  const offer = { ...greeting(lower.context, "0".repeat(32), BEAT_MS / 1000), relay: true };
  const welcome = { ...greeting(upper.context, "1".repeat(32), BEAT_MS / 1000), last_publish: 0 };
  function end(host: typeof lower, sends: "up" | "down", receives: "up" | "down") {
    const { pipe, connection } = host.accept();
    host.context.links.adopt(connection);
    const messages: [lane: string, bytes: number][] = [];
    const acknowledged: unknown[] = [];
    const cipher = (direction: "up" | "down") => new FrameCipher(SESSION, offer, welcome, direction);
    const link = new Link(
      host.context,
      connection,
      { sending: cipher(sends), receiving: cipher(receives) },
      sends === "up" ? { ours: offer, theirs: welcome } : { ours: welcome, theirs: offer },
      {
        message: (lane, message) => messages.push([lane, message.length]),
        acknowledged: (...ack) => acknowledged.push(ack),
        closed() {},
      },
    );
    const send = (lane: LinkLane, bytes: number) =>
      link.sendFrom(lane, async () => ({ message: Buffer.alloc(bytes), sent() {} }));
    const written = () => Buffer.concat(pipe.writes.splice(0));
    return { ...host, link, pipe, connection, messages, acknowledged, send, written };
  }
  const [below, above] = [end(lower, "up", "down"), end(upper, "down", "up")];
  /** Carries what is waiting up, and the answer down. */
  async function carry() {
    await new Promise(setImmediate);
    if (below.pipe.writes.length > 0) above.connection.data(below.written());
    await new Promise(setImmediate);
    if (above.pipe.writes.length > 0) below.connection.data(above.written());
  }
  return { below, above, carry };
}

test("credit is spent by one lane alone, and comes back with the acknowledgement", async () => {
  const { below, above, carry } = linked();
  let messages = 0;
  for (; below.link.hasCredit("events"); messages++) await below.send("events", 200_000);
  await carry();
  expect([above.messages.length, below.link.hasCredit("returns")]).toEqual([messages, true]);
  expect(above.quotas.links.bytes).toBe(messages * 200_000);

  above.link.acknowledge("events", messages, [7]);
  await carry();
  expect(below.acknowledged).toEqual([["events", messages, [7]]]);
  expect([below.link.hasCredit("events"), above.quotas.links.bytes]).toEqual([true, 0]);
});

test("a small message overtakes a longer one in another lane, however the bytes are cut", async () => {
  const { below, above } = linked();
  below.pipe.room = 0;
  await below.send("backlog", 250_000);
  await below.send("returns", 10);
  below.pipe.makeRoom();
  const bytes = below.written();
  for (let at = 0; at < bytes.length; at += 997) above.connection.data(bytes.subarray(at, at + 997));
  expect(above.messages).toEqual([
    ["returns", 10],
    ["backlog", 250_000],
  ]);
});

test("a sender holds one large message at a time, and small ones go meanwhile", async () => {
  const { below, above, carry } = linked();
  for (const lane of ["returns", "backlog", "events"] as const) void below.send(lane, LARGE);
  await below.send("control", 10);
  await carry();
  expect(above.messages).toEqual([["control", 10]]);
  for (const lane of ["returns", "backlog", "events"] as const) {
    while (above.messages.at(-1)?.[0] !== lane && above.connection.open) await carry();
    above.link.acknowledge(lane, 1, []);
  }
  expect(above.messages).toHaveLength(4);
  expect(below.quotas.links.peakBytes).toBeLessThan(1.1 * LARGE);
});

test("a receiver takes large messages from many links in turn, and one that dies gives its turn up", async () => {
  const upper = rig(MEMORY);
  const [dying, ...links] = Array.from({ length: 5 }, () => linked(rig(MEMORY), upper));
  for (const link of [dying, ...links]) await link?.below.send("returns", LARGE).then(link.carry);
  dying?.above.connection.close("gone");
  for (const { above } of links) {
    for (let round = 0; round < 2; round++) for (const { carry } of links) await carry();
    expect(above.messages).toEqual([["returns", LARGE]]);
    above.link.acknowledge("returns", 1, []);
  }
  expect(upper.quotas.links.peakBytes).toBeLessThan(1.1 * LARGE);
});

test("a peer that is granted a turn and does not use it is cut off", async () => {
  const { below, above } = linked();
  await below.send("returns", LARGE);
  for (let beats = 0; beats < 20; beats++) {
    below.link.resume(0);
    above.connection.data(below.written());
    await new Promise(setImmediate);
    above.clock.pass(BEAT_MS);
  }
  expect(above.connection.closeReason).toBe("the peer did not send the large message that it asked to");
});

test.each([
  ["replayed", (first: Buffer) => [first, first], 1],
  ["left out", (_first: Buffer, second: Buffer) => [second], 0],
  ["changed", (first: Buffer) => [first.fill(~(first[6] ?? 0), 6, 7)], 0],
])("a frame that is %s closes the link", async (_what, tamper, delivered) => {
  const { below, above } = linked();
  const frame = () => below.send("returns", 10).then(below.written);
  above.connection.data(Buffer.concat(tamper(await frame(), await frame())));
  expect([above.connection.open, above.messages.length]).toEqual([false, delivered]);
});

test("a peer that sends beyond its credit is cut off", async () => {
  const { below, above, carry } = linked();
  below.link.hasCredit = () => true;
  for (let count = 0; count < 8; count++) await below.send("events", 200_000);
  await carry();
  expect(above.connection.closeReason).toBe("the peer sent beyond its credit");
});

test("heartbeats keep an idle link open, and their absence closes it", async () => {
  const { below, above, carry } = linked();
  for (let beats = 0; beats < 10; beats++) {
    for (const { clock } of [below, above]) clock.pass(BEAT_MS);
    await carry();
  }
  expect([below.connection.open, above.connection.open]).toEqual([true, true]);
  below.clock.pass(4 * BEAT_MS);
  expect(below.connection.closeReason).toBe("nothing came for 4 heartbeats");
});

test("time in transit is charged to a deadline", async () => {
  const { below, above, carry } = linked();
  below.link.resume(0);
  for (const { clock } of [below, above]) clock.pass(300);
  await carry();
  expect(above.link.onPeerClock(above.clock.steady() + 5000)).toBe(below.clock.steady() + 4700);
});
