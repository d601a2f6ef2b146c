import { expect, test } from "bun:test";
import { Bus } from "../../src/flow/bus.ts";
import { decodeEvent } from "../../src/wire/events.ts";
import { FrameDecoder } from "../../src/wire/frames.ts";
import { Inbox } from "../../src/wire/inbox.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { rig } from "./rig.ts";

const _stamp = "2026-01-01T00:00:00.000000";

function eventsIn(bytes: Buffer): [tag: string, data: Record<string, unknown>][] {
  const inbox = new Inbox();
  inbox.push(bytes);
  const decoder = new FrameDecoder(inbox, 1e6);
  const events: ReturnType<typeof eventsIn> = [];
  for (let frame = decoder.next(); frame; frame = decoder.next()) {
    const { tag, data } = decodeEvent(frame);
    events.push([tag, unpack(data) as Record<string, unknown>]);
  }
  return events;
}

function openBus(eventBytesMax = 1e6, memory?: number) {
  const { accept, clock, context, quotas } = rig(memory);
  const bus = new Bus(context, eventBytesMax);
  function read(room?: number) {
    const { pipe, connection } = accept(undefined, room);
    const reader = bus.addReader(connection, ({ frame }) => frame);
    connection.protocol = { read() {}, drained: reader.wake };
    const events = () => {
      clock.turns();
      return eventsIn(pipe.written);
    };
    return { pipe, events, remove: reader.remove };
  }
  return { accept, bus, clock, context, quotas, read };
}

test("events are stamped, and an announcement's fields are set and dropped", () => {
  const { bus, read } = openBus();
  const reader = read();
  bus.fire("plain", pack({ a: 1, _stamp: "theirs" }));
  bus.announce("job", pack({ id: "claimed", tok: "secret", ok: true }), { id: pack("web") }, ["tok"]);
  expect(reader.events()).toEqual([
    ["plain", { a: 1, _stamp }],
    ["job", { id: "web", ok: true, _stamp }],
  ]);
});

test("a reader may take the data alone, whose values keep their bytes", () => {
  const { accept, bus, clock } = openBus();
  const { pipe, connection } = accept();
  bus.addReader(connection, ({ frame, dataAt }) => frame.subarray(dataAt));
  const floatOne = Buffer.from("cb3ff0000000000000", "hex");
  bus.announce("job", pack({}), { float: floatOne });
  clock.turns();
  expect(unpack(pipe.written)).toEqual({ float: 1, _stamp });
  expect(pipe.written.includes(floatOne)).toBe(true);
});

test("with no reader, nothing is kept", () => {
  const { bus, quotas, read } = openBus();
  const reader = read();
  reader.remove();
  bus.fire("plain", pack({}));
  bus.announce("job", pack({}));
  expect([reader.events(), quotas["bus.events"].peakBytes, quotas["bus.jobs"].peakBytes]).toEqual([[], 0, 0]);
});

test("an event that is too large loses its largest fields, and no more than it must", () => {
  const { bus, read } = openBus(500);
  const reader = read();
  const small = "s".repeat(300);
  bus.fire("large", pack({ small, large: "l".repeat(600), larger: "l".repeat(900), id: "web" }));
  expect(reader.events()).toEqual([
    ["large", { small, large: "VALUE_TRIMMED", larger: "VALUE_TRIMMED", id: "web", _stamp }],
  ]);
});

test("an event may lose tens of thousands of fields", () => {
  const { accept, bus, clock } = openBus(1000, 1e8);
  const { pipe, connection } = accept();
  bus.addReader(connection, ({ frame, dataAt }) => frame.subarray(dataAt));
  const filled = (value: string) => Object.fromEntries(Array.from({ length: 60_000 }, (_, at) => [`key${at}`, value]));
  bus.fire("wide", pack(filled("x".repeat(20))));
  clock.turns();
  expect(unpack(pipe.written)).toEqual({ ...filled("VALUE_TRIMMED"), _stamp });
}, 15_000);

test.each([
  ["fire", "announce", "events"],
  ["announce", "fire", "job_events"],
] as const)("a flood by %s spares the other lane, and a stalled reader is told what it lost", (flood, other, lane) => {
  const { bus, clock, context, read } = openBus();
  const [stalled, quick] = [read(0), read()];
  bus.fire("first", pack({}));
  clock.turns();
  bus[other]("spared", pack({}));
  for (let index = 0; index < 200; index++) {
    bus[flood](`flood/${index}`, pack({ text: "x".repeat(1000) }));
    clock.turns();
  }
  stalled.pipe.makeRoom();
  const [first, notice, spared, ...rest] = stalled.events();
  const count = 200 - rest.length;
  expect([first?.[0], spared?.[0], rest[0]?.[0]]).toEqual(["first", "spared", `flood/${count}`]);
  expect(notice).toEqual(["brine/events/dropped", { events: 0, job_events: 0, [lane]: count, count, _stamp }]);
  expect([...context.warnings.totals]).toEqual([["dropped events for readers that fell behind", count]]);
  expect(quick.events()).toHaveLength(202);
});

test("a large event that waits in a stalled reader's connection is counted there, since the bus may forget it", () => {
  const { bus, clock, context, read } = openBus();
  read(0);
  bus.fire("large", pack({ text: "x".repeat(100_000) }));
  clock.turns();
  expect(context.budget.quotas.connections.bytes).toBeGreaterThan(100_000);
});
