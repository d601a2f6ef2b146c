import { expect, test } from "bun:test";
import { Recent } from "../../../src/content/render/recent.ts";

test("keeps what is in use, and forgets the rest within its limit", () => {
  const recent = new Recent<object>(100);
  const get = (key: string, bytes = 10): object => recent.get(key, bytes, () => ({}));
  const [used, unused] = [get("used"), get("unused")];
  for (let count = 0; count < 10; count++) {
    get(`other ${count}`);
    expect(get("used")).toBe(used);
  }
  expect(get("unused")).not.toBe(unused);
  expect(get("huge", 60)).not.toBe(get("huge", 60));
});
