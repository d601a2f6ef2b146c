import { expect, test } from "bun:test";
import type { Receipt } from "../../../src/content/bridge/returners/courier.ts";
import { Lane, type Parcel } from "../../../src/content/bridge/returners/lane.ts";
import { settled } from "../../flow/manual-clock.ts";
import { rig } from "../../flow/rig.ts";

const PAGE = 10;
const range = (from: number, end: number): number[] => Array.from({ length: end - from }, (_, index) => from + index);

/** A lane with `count` items, which it is given a page at a time. `fails` says what the backend raises for one. */
function open(count: number, fails: (place: number) => string | undefined) {
  const { context, clock } = rig();
  const all = range(1, count + 1).map((place): Parcel => ({ place, item: Buffer.alloc(0) }));
  const backend = { fails, taken: [] as number[], tried: new Set<number>(), passedOver: 0 };
  const courier = { written: { events: 0, jobs: 0, returns: 0 }, passOver: () => void backend.passedOver++ };
  const send = async (parcels: Parcel[]): Promise<Receipt> => {
    const receipt: Receipt = { done: 0, written: 0, refused: [], failure: null, unreached: false };
    for (const { place } of parcels) {
      backend.tried.add(place);
      const failure = backend.fails(place);
      if (failure) return { ...receipt, failure, unreached: failure === "refused" };
      courier.written.events = backend.taken.push(place);
      receipt.written = ++receipt.done;
    }
    return receipt;
  };
  const lane = new Lane(context, courier, { kind: "events", send, behind: async (at) => all.slice(at, at + PAGE) });
  const delivering = (async () => {
    for (let at = 0; at < count; at += PAGE) await lane.deliver(all.slice(at, at + PAGE));
  })();
  async function pass(seconds: number): Promise<void> {
    for (let left = seconds; left > 0; left--) {
      await settled();
      clock.pass(1000);
    }
    await settled();
  }
  return { backend, pass, delivering, context };
}

const sorted = (places: number[]): number[] => places.toSorted((a, b) => a - b);

test("while every item fails, none is passed over, and after the repair each comes once", async () => {
  const { backend, pass } = open(50, () => "no such table");
  await pass(3600);
  expect([backend.taken, backend.passedOver]).toEqual([[], 0]);
  backend.fails = () => undefined;
  await pass(31);
  expect([backend.taken, backend.passedOver]).toEqual([range(1, 51), 0]);
});

test("a repair that comes just as a later item is tried loses nothing", async () => {
  let mended = false;
  const { backend, pass } = open(20, (place) => {
    mended ||= place > 1;
    return mended ? undefined : "no such table";
  });
  await pass(10);
  expect([sorted(backend.taken), backend.passedOver]).toEqual([range(1, 21), 0]);
});

test("a backend that cannot be reached is sent nothing out of turn", async () => {
  const { backend, pass } = open(20, () => "refused");
  await pass(600);
  expect([...backend.tried]).toEqual([1]);
});

test("an item that fails a few times is not passed over", async () => {
  let failures = 0;
  const { backend, pass } = open(20, (place) => (place === 5 && ++failures <= 3 ? "deadlock" : undefined));
  await pass(10);
  expect([backend.taken, backend.passedOver]).toEqual([range(1, 21), 0]);
});

test.each([
  ["one bad item", [3], () => "too large"],
  ["a crowd that fills several pages", range(1, 41), () => "too large"],
  ["a few that each fail in their own way", [2, 3, 17], (place: number) => `cannot take ${place}`],
])("%s holds up the rest only for a while", async (_, bad, failure) => {
  const { backend, pass } = open(60, (place) => (bad.includes(place) ? failure(place) : undefined));
  await pass(600);
  expect(sorted(backend.taken)).toEqual(range(1, 61).filter((place) => !bad.includes(place)));
  expect(backend.passedOver).toBe(bad.length);
});

test("an outage that follows a bad item costs no other", async () => {
  const { backend, pass } = open(20, (place) => {
    if (place === 1) return "too large";
    return backend.passedOver > 0 ? "no such table" : undefined;
  });
  await pass(600);
  expect(backend.passedOver).toBe(1);
  backend.fails = () => undefined;
  await pass(31);
  expect(sorted(backend.taken)).toEqual(range(2, 21));
});

test("a stop ends the tries, and passes nothing over", async () => {
  const { backend, pass, delivering, context } = open(20, () => "no such table");
  await pass(10);
  void context.life.end();
  await delivering;
  expect(backend.passedOver).toBe(0);
});
