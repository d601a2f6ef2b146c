import { expect, setDefaultTimeout, test } from "bun:test";
import { rig } from "../flow/rig.ts";
import { BEAT_MS, LARGE, linked, MEMORY } from "./linked.ts";

// These encrypt many megabytes, which takes a loaded machine long.
setDefaultTimeout(120_000);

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
  const { below, above, carry } = linked();
  below.pipe.room = 0;
  await below.send("backlog", 250_000);
  await below.send("returns", 10);
  below.pipe.makeRoom();
  const bytes = below.written();
  for (let at = 0; at < bytes.length; at += 997) above.connection.data(bytes.subarray(at, at + 997));
  await carry();
  expect(above.messages).toEqual([
    ["returns", 10],
    ["backlog", 250_000],
  ]);
});

test("a sender holds one large message at a time, and small ones go meanwhile", async () => {
  const { below, above, carry, carryOnce } = linked();
  for (const lane of ["returns", "backlog", "events"] as const) void below.send(lane, LARGE);
  await below.send("control", 10);
  await carryOnce();
  expect(above.messages).toEqual([["control", 10]]);
  for (const lane of ["returns", "backlog", "events"] as const) {
    await carry();
    expect(above.messages.at(-1)).toEqual([lane, LARGE]);
    above.link.acknowledge(lane, 1, []);
  }
  expect(below.quotas.links.peakBytes).toBeLessThan(1.1 * LARGE);
});

test("a receiver takes large messages from many links in turn, and one that dies gives its turn up", async () => {
  const upper = rig(MEMORY);
  const [dying, ...links] = Array.from({ length: 5 }, () => linked({ upper }));
  for (const link of [dying, ...links]) await link?.below.send("returns", LARGE).then(link.carryOnce);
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
  const { above, carry, rawBelow } = linked();
  const raw = rawBelow();
  for (let count = 0; count < 20; count++) raw.send("lastChunk", "events", Buffer.alloc(60_000));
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
