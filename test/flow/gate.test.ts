import { expect, test } from "bun:test";
import { Gate } from "../../src/flow/gate.ts";
import { settled } from "./manual-clock.ts";

test("a few tasks run at a time, and a newcomer does not pass those waiting", async () => {
  const gate = new Gate(2);
  const running = new Map<string, (result: string) => void>();
  const run = (name: string) => gate.run(() => new Promise<string>((finish) => running.set(name, finish)));
  const [a, b, c] = [run("a"), run("b"), run("c")];
  await settled();
  expect([...running.keys()]).toEqual(["a", "b"]);

  running.get("b")?.("B");
  expect(await b).toBe("B");
  const d = run("d");
  await settled();
  expect([...running.keys()]).toEqual(["a", "b", "c"]);

  for (const name of ["a", "c"]) running.get(name)?.(name);
  await Promise.all([a, c, settled()]);
  expect(gate.idle).toBe(false);
  running.get("d")?.("D");
  await d;
  expect(gate.idle).toBe(true);
});

test("a task that throws or rejects gives its place to the next", async () => {
  const gate = new Gate(1);
  const outcomes = await Promise.allSettled([
    gate.run(() => {
      throw new Error("thrown");
    }),
    gate.run(() => Promise.reject(new Error("rejected"))),
    gate.run(() => "ran"),
  ]);
  expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected", "fulfilled"]);
  expect(gate.idle).toBe(true);
});
