import { expect, test } from "bun:test";
import fc from "fast-check";
import { rig } from "./rig.ts";

function connected(room?: number) {
  const { accept, quotas } = rig();
  const { pipe, connection } = accept(undefined, room);
  const heard: string[] = [];
  connection.protocol = {
    read: () => heard.push("read"),
    drained: () => heard.push("drained"),
    closed: (reason) => heard.push(`closed: ${reason}`),
  };
  return { pipe, connection, heard, quota: quotas.connections };
}

test("bytes leave whole and in order, however the pipe takes them", () => {
  const steps = fc.array(fc.oneof(fc.uint8Array({ maxLength: 30 }), fc.nat(40)), { maxLength: 30 });
  fc.assert(
    fc.property(steps, (sendsAndDrains) => {
      const { pipe, connection, quota } = connected(0);
      for (const step of sendsAndDrains) {
        if (typeof step === "number") pipe.makeRoom(step);
        else connection.send(step);
      }
      pipe.makeRoom();
      expect(pipe.written).toEqual(Buffer.concat(sendsAndDrains.filter((step) => typeof step !== "number")));
      expect([quota.bytes, connection.congested]).toEqual([0, false]);
    }),
  );
});

test("a message counts in full until it has left, unless it is shared", () => {
  const { pipe, connection, heard, quota } = connected(4);
  connection.send(Buffer.alloc(10));
  connection.send(Buffer.alloc(100), true);
  expect(quota.bytes).toBe(10);
  pipe.makeRoom(50);
  expect([quota.bytes, connection.congested, heard]).toEqual([0, true, []]);
  pipe.makeRoom();
  expect(heard).toEqual(["drained"]);
});

test("input counts until it is parsed", () => {
  const { connection, quota } = connected();
  const { inbox } = connection;
  connection.protocol = { read: () => inbox.bytes.length >= 30 && inbox.take(0, 30) };
  connection.data(Buffer.alloc(10));
  connection.data(Buffer.alloc(10));
  expect(quota.bytes).toBeGreaterThanOrEqual(20);
  connection.data(Buffer.alloc(10));
  expect(quota.bytes).toBe(0);
});

test("pausing and resuming reach the pipe once, and resuming reads what was left", () => {
  const { pipe, connection, heard } = connected();
  connection.pause();
  connection.pause();
  connection.resume();
  connection.resume();
  expect([pipe.calls, heard]).toEqual([["pause", "resume"], ["read"]]);
});

test("closing happens once, gives everything back, and makes later calls harmless", () => {
  const { pipe, connection, heard, quota } = connected(0);
  connection.send(Buffer.alloc(10));
  connection.hold(500);
  connection.close("first");
  connection.close("second");
  connection.hold(-500);
  connection.data(Buffer.alloc(10));
  pipe.makeRoom();
  connection.send(Buffer.alloc(10));
  connection.pause();
  expect([heard, pipe.calls, pipe.writes, quota.bytes]).toEqual([["closed: first"], ["close"], [], 0]);
});

test("a close by the peer is named", () => {
  const { connection, heard } = connected();
  connection.closed();
  expect(heard).toEqual(["closed: the peer closed the connection"]);
});

test.each(["read", "drained"])("a throw in %s closes the connection", (hook) => {
  const { connection, quota } = connected();
  connection.protocol = {
    read() {},
    [hook]() {
      throw new Error("broken");
    },
  };
  connection.data(Buffer.alloc(10));
  connection.drain();
  expect([connection.closeReason, quota.bytes]).toEqual(["broken", 0]);
});
