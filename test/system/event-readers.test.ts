// In Salt, the write buffer of an event reader that has stalled grows until the master dies.
import { expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { decodeEvent } from "../../src/wire/events.ts";
import { FrameDecoder } from "../../src/wire/frames.ts";
import { Inbox } from "../../src/wire/inbox.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { call, publish, type Status, statusOf, untilStatus, untilWarned, warningCount } from "../support/control.ts";
import type { EventReader } from "../support/event-reader.ts";
import { EventWriter, untilReaders, watchBus } from "../support/event-writer.ts";
import { logged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const FLOOD = { events: 1000, round: 50, filler: "x".repeat(4000) };
const IN_ORDER = Array.from({ length: FLOOD.events }, (_, n) => n);

/** Four times what the bus keeps, in rounds that the healthy reader is allowed to finish. */
async function flood(master: MasterHost, healthy: EventReader): Promise<void> {
  using writer = await EventWriter.connect(master);
  for (let n = 0; n < FLOOD.events; ) {
    do writer.fire("flood", { n, filler: FLOOD.filler });
    while (++n % FLOOD.round);
    await until("the healthy reader to catch up", () => healthy.tagged("flood").length === n);
  }
}

/** It stalls after its first event, when the master has finished finding out what kind of reader it is. */
async function stalledReader(master: MasterHost): Promise<RawSocket> {
  const reader = await RawSocket.connect(master.eventSocket);
  using writer = await EventWriter.connect(master);
  await until("a first event", () => reader.received.length || void writer.fire("hello"));
  reader.pipe.pause();
  return reader;
}

function eventsIn(bytes: Buffer): { tag: string; data: Record<string, number> }[] {
  const inbox = new Inbox();
  inbox.push(bytes);
  const decoder = new FrameDecoder(inbox, bytes.length);
  const events = [];
  for (let frame = decoder.next(); frame; frame = decoder.next()) events.push(decodeEvent(frame));
  return events.map(({ tag, data }) => ({ tag, data: unpack(data) as Record<string, number> }));
}

const queuedBytes = ({ queues }: Status): number => Object.values(queues).reduce((sum, { bytes }) => sum + bytes, 0);

describeDaemons("event readers", () => {
  test("one that falls behind is told once how many events it lost, and keeps its returns", async () => {
    const master = await brineMaster({ brine: { memory: "16MiB", stall_seconds: 300 } }).start();
    await startBelow(master, brineMinion("minion", master));
    using healthy = await watchBus(master);
    using stalled = await stalledReader(master);
    await untilReaders(master, 2);
    await flood(master, healthy);
    const returnTag = `salt/job/${await publish(master, "minion", "test.ping")}/ret/minion`;
    await healthy.waitFor(returnTag);
    healthy.events.length = 0;
    await flood(master, healthy);
    using writer = await EventWriter.connect(master);
    writer.fire("the/end");

    stalled.pipe.resume();
    await until("the stalled reader to catch up", () => stalled.received.includes("the/end"));
    const events = eventsIn(stalled.received);
    const notices = events.filter(({ tag }) => tag === "brine/events/dropped");
    const lost = 2 * FLOOD.events - events.filter(({ tag }) => tag === "flood").length;
    expect(lost).toBeGreaterThan(0);
    expect(notices.map(({ data }) => data)).toMatchObject([{ count: lost, job_events: 0 }]);
    expect(events.map(({ tag }) => tag)).toContain(returnTag);
    expect(await warningCount(master, "dropped events")).toBe(lost);
  });

  test("fifty that stay stalled are cut within the budget, and a healthy one misses nothing", async () => {
    const master = await brineMaster({ brine: { memory: "16MiB", stall_seconds: 3 } }).start();
    using healthy = await watchBus(master);
    using stalled = new DisposableStack();
    await Promise.all(Array.from({ length: 50 }, async () => stalled.use(await stalledReader(master))));
    await untilReaders(master, 51);
    await flood(master, healthy);

    await untilWarned(master, "closed stalled connections", 50);
    const { queues, event_readers } = await untilStatus(master, "an empty bus", (s) => !s.queues["bus.events"]?.bytes);
    expect(event_readers).toBe(1);
    expect(Object.entries(queues).filter(([, { peak, limit }]) => peak > limit)).toEqual([]);
    expect(healthy.tagged("flood").map(({ data }) => data.n)).toEqual(IN_ORDER);
    expect(logged(master, "closed stalled connections").length).toBeLessThan(10);
  });

  test.if(existsSync("/proc/self/fd"))("those that come and go leak no memory and no descriptor", async () => {
    const master = await brineMaster().start();
    await startBelow(master, brineMinion("minion", master));
    await call(master, ["minion"], "test.ping");
    using writer = await EventWriter.connect(master);
    const descriptors = (): number => readdirSync(`/proc/${master.pid}/fd`).length;
    await statusOf(master);
    const before = descriptors();

    for (let round = 0; round < 10; round++) {
      using readers = new DisposableStack();
      for (let count = 0; count < 30; count++) readers.use(await RawSocket.connect(master.eventSocket)).pipe.pause();
      for (let count = 0; count < 30; count++) writer.fire("unread", { filler: "x".repeat(50_000) });
      // Half of the rounds leave with a backlog, and half before the master has looked at them.
      if (round % 2) await untilStatus(master, "a backlog", (status) => queuedBytes(status) > 1_000_000);
    }
    await untilReaders(master, 0);
    // The request for the status is itself counted.
    await untilStatus(master, "empty queues", (status) => queuedBytes(status) < 1000);
    await until("the descriptors to be closed", () => descriptors() <= before);
    expect(await call(master, ["minion"], "test.ping")).toEqual({ minion: true });
  });
});
