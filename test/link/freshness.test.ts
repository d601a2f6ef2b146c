import { expect, test } from "bun:test";
import type { Context } from "../../src/flow/context.ts";
import { freshness } from "../../src/link/down/freshness.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";

test.each([
  [300, { ts: 700 }, true],
  [300, { ts: 699 }, false],
  [300, {}, false],
  [0, { ts: 1 }, true],
])("at second 1000 with request_server_ttl: %d, %j is fresh: %j", (ttl, load, fresh) => {
  const warned: string[] = [];
  const context = { io: { clock: { now: () => 1_000_000 } }, warnings: { add: (text: string) => warned.push(text) } };
  expect(freshness(context as unknown as Context, ttl)(new Fields(pack(load), "a request"), "web")).toBe(fresh);
  expect(warned).toHaveLength(fresh ? 0 : 1);
});
