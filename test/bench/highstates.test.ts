import { expect, test } from "bun:test";
import { STOCK } from "../../bench/compare/tree.ts";
import { meaningOf } from "../../bench/highstates/replay.ts";
import { highstates } from "../../bench/scenarios/highstates.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { matrix } from "../interop/fleet.ts";
import { describeWithSalt } from "../support/suite.ts";

test("replies count as the same only if a minion would read the same in them", async () => {
  const replies = [
    ...[["a", "b"], ["a"], [], "", {}],
    ...["one", "two", ""].map((data) => ({ data, dest: "a" })),
    ...["1", "2"].map((hsum) => [{ hsum, hash_type: "sha256" }, [0o100644]]),
    ...[8000, "8000"].map((port) => ({ app: { port } })),
  ];
  const meaning = (reply: unknown) => meaningOf(async () => pack(reply));
  expect(new Set(await Promise.all(replies.map(meaning))).size).toBe(replies.length);
  expect(await meaning({ dest: "a", data: Buffer.from("one") })).toBe(await meaning({ data: "one", dest: "a" }));
});

for (const run of matrix<"first" | "second">({ full: ["first", "second"], covering: [] })) {
  await describeWithSalt(`the highstates scenario, with a ${run} highstate`, [STOCK], () => {
    test("replays a real minion's requests, and gets the same replies from both masters", async () => {
      const { checks } = await highstates.run({ minions: 2, repeats: 1, workers: 2, run, transport: "zeromq" });
      expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
    });
  });
}
