import { expect, test } from "bun:test";
import type { Context } from "../../src/flow/context.ts";
import { type EventParts, Events } from "../../src/jobs/events.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { ManualClock } from "../flow/manual-clock.ts";

const RULES = { allow: [], deny: [], per_second: 100, burst: 100 };

async function isFired(sender: string, path: string[], tag: string, data = {}): Promise<boolean> {
  const fired: string[] = [];
  const context = { io: { clock: new ManualClock() }, life: { every() {} }, warnings: { add() {} } };
  const parts = {
    bus: { fire: (each: string) => fired.push(each) },
    relays: { speaksFor: (relay: string, id: string) => id.startsWith(relay) },
  };
  const events = new Events(context as unknown as Context, RULES, parts as unknown as EventParts);
  await events.fromStockPeer(sender, [{ tag, data: pack(data), path }]);
  return fired.includes(tag);
}

test.each([
  ["web", [], "web", true],
  ["web", [], "db", false],
  ["eu", ["eu"], "eu-web", true],
  ["eu", ["eu"], "db", false],
  ["eu", [], "eu-web", false],
])("%s, by the path %j, may send events of %s: %p", async (sender, path, minion, allowed) => {
  expect([
    await isFired(sender, path, `salt/minion/${minion}/start`),
    await isFired(sender, path, `salt/beacon/${minion}/load/`),
    await isFired(sender, path, "deploy/done", { cmd: "_minion_event", id: minion }),
  ]).toEqual([allowed, allowed, allowed]);
});
