import { expect, test } from "bun:test";
import fc from "fast-check";
import { Inbox } from "../../src/wire/inbox.ts";
import { join, SEEDED } from "./feed.ts";

test("what was taken is the stream in order, and later pushes never overwrite it", () => {
  const steps = fc.array(fc.oneof(fc.uint8Array({ maxLength: 60, size: "max" }), fc.nat(60)), { size: "medium" });
  const property = fc.property(steps, (script) => {
    const inbox = new Inbox();
    const pushed: Uint8Array[] = [];
    const taken: Buffer[] = [];
    for (const step of script) {
      if (typeof step === "number") {
        taken.push(inbox.take(0, Math.min(step, inbox.bytes.length)));
      } else {
        pushed.push(step);
        inbox.push(Buffer.from(step));
      }
    }
    expect(join(...taken, inbox.bytes)).toEqual(join(...pushed));
  });
  fc.assert(property, SEEDED);
});

test("take drops what comes before its start", () => {
  const inbox = new Inbox();
  inbox.push(join("headbodyrest"));
  expect([inbox.take(4, 8), inbox.bytes]).toEqual([join("body"), join("rest")]);
});

test("a trickled message is moved only a few times, and its memory is given back", () => {
  const inbox = new Inbox();
  const allocations = new Set<ArrayBufferLike>();
  for (let count = 1; count <= 10_000; count++) {
    inbox.push(Buffer.alloc(100));
    allocations.add(inbox.bytes.buffer);
    expect(inbox.held).toBeLessThanOrEqual(count * 150);
  }
  expect(allocations.size).toBeLessThan(30);
  expect(inbox.held).toBe(inbox.bytes.buffer.byteLength);
  inbox.take(0, 1_000_000);
  expect(inbox.held).toBe(0);
});

test("a large message whose end is announced value by value is also moved only a few times", () => {
  const inbox = new Inbox();
  const allocations = new Set<ArrayBufferLike>();
  for (let count = 1; count <= 400; count++) {
    inbox.awaited = count * 10_000 + 100;
    inbox.push(Buffer.alloc(10_000));
    allocations.add(inbox.bytes.buffer);
  }
  expect(allocations.size).toBeLessThan(30);
});
