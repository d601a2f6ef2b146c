import { expect, test } from "bun:test";
import { Budget, Quota } from "../../src/flow/budget.ts";

const MiB = 1024 * 1024;

test.each([16 * MiB, 512 * MiB + 1, 64 * 1024 * MiB])("the limits add up to a budget of %d bytes", (bytes) => {
  const { quotas, messageBytesMax } = new Budget(bytes);
  const limits = Object.values(quotas).map(({ bytesMax }) => bytesMax);
  expect(limits.reduce((sum, limit) => sum + limit)).toBeWithin(bytes - limits.length, bytes + 1);
  // An inbox grows by half.
  expect(1.5 * messageBytesMax).toBeLessThan(Math.min(quotas.connections.bytesMax, quotas.links.bytesMax));
  // A relay receives one while it sends another, and each has its turn.
  expect(2 * messageBytesMax + MiB / 2).toBeLessThanOrEqual(quotas.links.bytesMax);
  expect(messageBytesMax).toBeLessThanOrEqual(64 * MiB);
});

test("a quota is full only past its limit, and remembers its peak", () => {
  const quota = new Quota("requests", 100);
  quota.take(100);
  expect(quota.full).toBe(false);
  quota.take(1);
  expect(quota.full).toBe(true);
  quota.give(90);
  quota.take(5);
  expect(quota).toMatchObject({ bytes: 16, peakBytes: 101, full: false, whenFull: "stop reading requests" });
});

test("those waiting are woken once, when there is room, and may wait again", () => {
  const quota = new Quota("requests", 100);
  const woken: string[] = [];
  quota.take(200);
  quota.whenRoom(() => {
    woken.push("first");
    quota.whenRoom(() => woken.push("again"));
  });
  quota.whenRoom(() => woken.push("second"));
  quota.give(99);
  expect(woken).toEqual([]);
  quota.give(1);
  expect(woken).toEqual(["first", "second"]);
  quota.give(1);
  expect(woken).toEqual(["first", "second", "again"]);
});

test("work gets its turn among readers that take all room at once, and work of no size does not wait", async () => {
  const quota = new Quota("requests", 100);
  const read = (): void => {
    quota.take(200);
    quota.whenRoom(read);
  };
  read();
  const waiting = quota.inTurn(50, () => quota.bytes);
  expect(await quota.inTurn(0, () => "at once")).toBe("at once");
  quota.give(200);
  quota.give(200);
  expect([await waiting, quota.bytes]).toEqual([50, 200]);
});
