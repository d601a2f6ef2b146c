import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import type { UpwardItem } from "../../src/link/brine/messages.ts";
import { packUpwardItems, readUpwardItems } from "../../src/link/brine/upward-items.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { PeerError } from "../../src/wire/peer-error.ts";

const LARGE = randomBytes(100_000);
const SMALL: UpwardItem[] = [
  [0, null, null, null, null],
  [200, "20260101", "wéb€1", Buffer.from("body"), Buffer.alloc(0)],
  [70_000, "", "a".repeat(255), randomBytes(300), null],
  [2 ** 40, "jid", "db", null, Buffer.from("load")],
];
const ITEMS: UpwardItem[] = [...SMALL, [5, "jid", "db", LARGE, null], [6, "jid", "db", LARGE, LARGE]];

test("items are written and read as msgpackr does, which earlier releases use", () => {
  const parts = packUpwardItems(ITEMS);
  expect(unpack(Buffer.concat(parts))).toEqual(ITEMS);
  expect(readUpwardItems(Buffer.concat(parts), 10)).toEqual(ITEMS);
  expect(readUpwardItems(pack(ITEMS), 10)).toEqual(ITEMS);
  expect(parts.filter((part) => part === LARGE)).toHaveLength(3);
});

test("values that a later release adds are passed over", () => {
  const later = SMALL.map((item) => [...item, { more: [1, 2] }, "more"]);
  expect(readUpwardItems(pack(later), 10)).toEqual(SMALL);
});

test("a message that is cut short, too long or of the wrong shape is refused", () => {
  const whole = pack(SMALL);
  const cuts = Array.from(whole.keys(), (length) => whole.subarray(0, length));
  const rest = [null, null, null, null];
  const items = [
    [-1, ...rest],
    [1.5, ...rest],
    ["1", ...rest],
    [1, null],
    [1, 2, 3, 4, 5],
    [1, "a", "b", "c", null],
    {},
  ];
  const wrong = [{}, [...SMALL, ...SMALL], ...items.map((item) => [item])].map(pack);
  for (const message of [...cuts, ...wrong, Buffer.concat([whole, pack(1)])]) {
    expect(() => readUpwardItems(message, 5)).toThrow(PeerError);
  }
});
