import { expect, test } from "bun:test";
import fc from "fast-check";
import { ENTRY_BYTES, Quota } from "../../src/flow/budget.ts";
import { Feed } from "../../src/flow/feed.ts";
import { rig } from "./rig.ts";

/** Each lane holds `capacity` items of one byte. */
function feeding(capacity = 1000) {
  const { clock, accept, quotas } = rig(1e9);
  const lane = (name: Quota["name"]) => new Quota(name, capacity * (ENTRY_BYTES + 1));
  const [jobs, events] = [lane("bus.jobs"), lane("bus.events")];
  const feed = new Feed<string>(clock, [jobs, events]);
  function read(room?: number, wants = (_item: string) => true) {
    const { pipe, connection } = accept(undefined, room);
    const losses: string[] = [];
    const reader = {
      connection,
      pipe,
      losses,
      sharesBytes: true,
      text: () => pipe.written.toString(),
      encode: (item: string) => (wants(item) ? Buffer.from(item) : undefined),
      lost: (count: number, quota: Quota) => void losses.push(`${count} ${quota.name}`),
    };
    connection.protocol = { read() {}, drained: () => feed.wake(), closed: () => feed.remove(reader) };
    feed.add(reader);
    return reader;
  }
  const push = (quota: Quota, items: Iterable<string>) => {
    for (const item of items) feed.push(quota, item, item.length);
  };
  return { clock, feed, jobs, events, read, push, connections: quotas.connections };
}

test("a reader gets what it wants of what follows its arrival, in order across lanes, in one write", () => {
  const { clock, feed, jobs, events, read, push } = feeding();
  const early = read();
  push(jobs, "A");
  const [late, choosy] = [read(), read(undefined, (item) => item !== "C")];
  push(events, "b");
  push(jobs, "C");
  push(events, "d");
  expect(feed.flushed).toBe(false);
  clock.turns();
  expect([early, late, choosy].map(({ pipe }) => pipe.writes.map(String))).toEqual([["AbCd"], ["bCd"], ["bd"]]);
  expect([feed.flushed, jobs.bytes, events.bytes]).toEqual([true, 0, 0]);
});

test("a stalled reader slows nobody, and loses only the oldest of the lane that overflowed", () => {
  const { clock, jobs, events, read, push } = feeding(3);
  const [stalled, quick] = [read(0), read()];
  for (const item of "aBcdefg") {
    push(item === "B" ? jobs : events, item);
    clock.turns();
  }
  expect(quick.text()).toBe("aBcdefg");
  expect(events.peakBytes).toBe(events.bytesMax);
  stalled.pipe.makeRoom();
  clock.turns();
  expect([stalled.text(), stalled.losses, quick.losses]).toEqual(["aBefg", ["1 bus.events", "1 bus.events"], []]);
});

test("items are kept once for all stalled readers, and freed when the last has left", () => {
  const { clock, jobs, read, push, connections } = feeding();
  const readers = [read(0), read(0), read(0)];
  push(jobs, ["x".repeat(50_000), "y".repeat(50_000)]);
  clock.turns();
  expect([jobs.bytes, connections.bytes]).toEqual([50_000 + ENTRY_BYTES, 0]);
  for (const { connection } of readers) connection.close("gone");
  clock.turns();
  expect(jobs.bytes).toBe(0);
});

test("an item that is larger than its lane still goes", () => {
  const { clock, jobs, read, push } = feeding(1);
  const reader = read();
  push(jobs, ["x".repeat(10_000)]);
  clock.turns();
  expect(reader.text()).toHaveLength(10_000);
});

test("a wide fan-out takes several turns, and what is pushed meanwhile reaches everyone", () => {
  const { clock, jobs, read, push } = feeding();
  const readers = Array.from({ length: 600 }, () => read());
  push(jobs, "a");
  clock.turn();
  expect(readers.filter(({ text }) => text()).length).toBeWithin(1, 600);
  push(jobs, "b");
  clock.turns();
  expect(new Set(readers.map(({ text }) => text()))).toEqual(new Set(["ab"]));
});

test("a reader that is far behind catches up over several turns", () => {
  const { clock, jobs, read, push } = feeding(100_000);
  const { pipe } = read(0);
  push(jobs, Array(300).fill("x".repeat(33_000)));
  pipe.makeRoom();
  clock.turn();
  expect(pipe.writes.length).toBeWithin(1, 300);
  clock.turns();
  expect(pipe.writes).toHaveLength(300);
});

test("every item is either written once, in order, or reported lost", () => {
  const steps = fc.array(fc.oneof(fc.constantFrom("job", "event", "turn"), fc.nat(8)), { maxLength: 80, size: "max" });
  fc.assert(
    fc.property(steps, (story) => {
      const { clock, jobs, events, read, push } = feeding(3);
      const reader = read(0);
      let pushed = 0;
      for (const step of story) {
        if (typeof step === "number") reader.pipe.makeRoom(step);
        else if (step === "turn") clock.turn();
        else push(step === "job" ? jobs : events, String.fromCharCode(32 + pushed++));
      }
      reader.pipe.makeRoom();
      clock.turns();
      const lost = reader.losses.reduce((sum, loss) => sum + Number.parseInt(loss, 10), 0);
      expect([...reader.text()]).toEqual([...new Set(reader.text())].sort());
      expect([reader.text().length + lost, jobs.bytes, events.bytes]).toEqual([pushed, 0, 0]);
    }),
  );
});

test("a reader that keeps up loses nothing, even if one turn pushes more than its lane holds", () => {
  const { clock, events, push, read } = feeding(1000);
  const reader = read();
  for (let count = 0; count < 100; count++) {
    push(events, ["x".repeat(20_000)]);
    reader.pipe.room = 100_000;
  }
  reader.pipe.makeRoom();
  clock.turns();
  expect([reader.losses, reader.text().length]).toEqual([[], 2_000_000]);
});
