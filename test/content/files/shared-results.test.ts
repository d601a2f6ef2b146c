import { expect, test } from "bun:test";
import { SharedResults } from "../../../src/content/files/shared-results.ts";
import { clock } from "../../../src/io/clock.ts";

test("when full, the result used longest ago is forgotten", async () => {
  const results = new SharedResults<number>(clock, 2);
  const computed: string[] = [];
  for (const key of "abacab") await results.get(key, Number.POSITIVE_INFINITY, async () => computed.push(key));
  expect(computed.join("")).toBe("abcb");
});
