import { afterEach, expect, test } from "bun:test";
import { Thread } from "../../src/io/thread.ts";

const thread = new Thread<string, string>(new URL("./thread-worker.ts", import.meta.url));
afterEach(() => thread.stop());

const outcomes = (calls: Promise<string>[]) =>
  Promise.all(calls.map((call) => call.catch((error: Error) => error.message)));

test("each call gets its own answer, and a throw costs that call only", async () => {
  expect(await outcomes(["a", "throw", "b"].map((request) => thread.call(request)))).toEqual([
    "a 1",
    "asked to throw",
    "b 2",
  ]);
});

test("stopping fails the calls that wait, and the next call starts a new worker", async () => {
  expect(await thread.call("a")).toBe("a 1");
  const waiting = outcomes([thread.call("b")]);
  thread.stop("enough");
  expect(await waiting).toEqual(["enough"]);
  expect(await thread.call("c")).toBe("c 1");
});

test("a worker that cannot start fails its calls", async () => {
  const broken = new Thread<string, string>(new URL("./no-such-worker.ts", import.meta.url));
  expect(await outcomes([broken.call("a")])).toEqual([expect.stringContaining("a worker thread failed")]);
});
