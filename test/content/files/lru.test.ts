import { expect, test } from "bun:test";
import { Lru } from "../../../src/content/files/lru.ts";

test("when full, what was used longest ago is forgotten", () => {
  const lru = new Lru<string>(10);
  for (const key of "ab") lru.set(key, key, 4);
  lru.get("a");
  lru.set("c", "c", 4);
  expect([..."abc"].map((key) => lru.get(key))).toEqual(["a", undefined, "c"]);
});

test("a value over the limit replaces its key, and pushes out no other", () => {
  const lru = new Lru<string>(10);
  for (const key of "ab") lru.set(key, key, 4);
  lru.set("b", "large", 11);
  expect([lru.get("a"), lru.get("b"), lru.size]).toEqual(["a", undefined, 4]);
});
