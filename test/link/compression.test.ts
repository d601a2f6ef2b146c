import { expect, setDefaultTimeout, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { CHUNK_BYTES } from "../../src/link/brine/sizes.ts";
import { LARGE, linked } from "./linked.ts";

// These encrypt many megabytes, which takes a loaded machine long.
setDefaultTimeout(120_000);

const TEXT = Buffer.from("File /etc/motd is in the correct state\n".repeat(5000));
const ALWAYS = { offer: { zstd: "always" } } as const;

test.each([
  ["always", { zstd: "always" }, true],
  ["auto, on a link that keeps up", { zstd: "auto" }, false],
  ["never", { zstd: "never" }, false],
  ["a peer at version 2", { zstd: "always", version: 2 }, false],
] as const)("with %s, a message arrives as it was sent", async (_what, offer, compressed) => {
  const { below, above, carry } = linked({ offer });
  await below.send("returns", [TEXT.subarray(0, 7), TEXT.subarray(7, 70_000), TEXT.subarray(70_000)]);
  expect((await carry()) < TEXT.length / 10).toBe(compressed);
  expect(above.bodies).toEqual([TEXT]);
  expect(above.quotas.links.bytes).toBe(TEXT.length);
});

test("what does not compress goes as it is", async () => {
  const { below, above, carry } = linked(ALWAYS);
  const noise = randomBytes(200_000);
  await below.send("returns", noise);
  expect(await carry()).toBeWithin(noise.length, 1.01 * noise.length);
  expect(above.bodies).toEqual([noise]);
});

test("a large message takes many turns of the loop at both ends, however small it travels", async () => {
  const { below, above, carry, carryOnce } = linked(ALWAYS);
  await below.send("returns", LARGE);
  await carryOnce();
  expect(below.link.unsentBytes("returns")).toBeGreaterThan(LARGE / 2);
  below.clock.turns();
  expect(below.link.unsentBytes("returns")).toBe(0);
  above.connection.data(below.written());
  expect(above.quotas.links.bytes).toBeLessThan(LARGE / 2);
  above.clock.turns();
  await carry();
  expect(above.messages).toEqual([["returns", LARGE]]);
});

const zeros = (bytes: number): Buffer => Bun.zstdCompressSync(Buffer.alloc(bytes));

test.each([
  ["one byte too many", [zeros(CHUNK_BYTES + 1)], /not zstd for up to 65536 bytes/],
  ["a hundred megabytes", [zeros(100e6)], /not zstd for up to 65536 bytes/],
  ["many zstd frames", [Buffer.concat(Array(100).fill(zeros(CHUNK_BYTES)))], /not zstd for up to 65536 bytes/],
  ["no zstd", [Buffer.from("plain text")], /not zstd/],
  ["more than the credit", Array<Buffer>(100).fill(zeros(CHUNK_BYTES)), /beyond its credit/],
])("chunks that unpack to %s close the link", async (_what, chunks, reason) => {
  const { above, carry, rawBelow } = linked();
  const raw = rawBelow();
  for (const chunk of chunks) raw.send("zstdChunk", "returns", chunk);
  await carry();
  expect(above.connection.closeReason).toMatch(reason);
  expect(above.quotas.links.peakBytes).toBeLessThan(1.5e6);
});

test("a compressed chunk that was not agreed closes the link", async () => {
  const { above, carry, rawBelow } = linked({ offer: { zstd: "never" } });
  rawBelow().send("zstdLastChunk", "returns", zeros(2000));
  await carry();
  expect(above.connection.closeReason).toMatch(/not agreed/);
});
