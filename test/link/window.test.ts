/** The link against a model of a slow path, on a clock of the test's. */
import { expect, setDefaultTimeout, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { Lender } from "../../src/link/brine/credit.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { rig } from "../flow/rig.ts";
import { BEAT_MS, linked, MEMORY } from "./linked.ts";

// These encrypt many megabytes, which takes a loaded machine long.
setDefaultTimeout(120_000);

const STEP_MS = 5;
const NOISE = randomBytes(128 * 1024);
const TEXT = Buffer.from(Array.from({ length: 3000 }, (_, n) => `File /etc/app/${n} is in the correct state`).join());

/** The path queues without limit, and the backlog lane always has more. */
function path(bytesPerMs: number, page: Buffer, { tripMs = 100, commitMs = 50, idleLinks = 0 } = {}) {
  const upper = rig(8 * MEMORY);
  for (let count = 0; count < idleLinks; count++) upper.context.links.adopt(upper.accept().connection);
  const { below, above } = linked({ upper, lender: new Lender(upper.context) });
  const due: { atMs: number; run(): void }[] = [];
  const state = { tripMs, nowMs: 0, freeAtMs: 0, committedBytes: 0 };

  function step(): void {
    state.nowMs += STEP_MS;
    for (const { clock } of [below, above]) {
      clock.pass(STEP_MS);
      clock.turns();
    }
    for (const each of due.filter(({ atMs }) => atMs <= state.nowMs)) due.splice(due.indexOf(each), 1)[0]?.run();
    while (
      below.link.unsentBytes("backlog") < page.length &&
      below.link.trySend("backlog", { message: page, sent() {} })
    );
    for (const bytes of below.pipe.writes.splice(0)) {
      state.freeAtMs = Math.max(state.freeAtMs, state.nowMs) + bytes.length / bytesPerMs;
      due.push({ atMs: state.freeAtMs + state.tripMs / 2, run: () => above.connection.data(bytes) });
    }
    for (const bytes of above.pipe.writes.splice(0)) {
      due.push({ atMs: state.nowMs + state.tripMs / 2, run: () => below.connection.data(bytes) });
    }
    above.bodies.length = 0;
    for (const [, bytes] of above.messages.splice(0)) {
      const run = (): void => {
        above.link.acknowledge("backlog", 1, []);
        state.committedBytes += bytes;
      };
      due.push({ atMs: state.nowMs + commitMs, run });
    }
  }

  /** `filled` is what was committed, over what the path can carry. */
  function run(ms: number): { filled: number; queueMs: number } {
    const before = state.committedBytes;
    let queueMs = 0;
    for (let passed = 0; passed < ms; passed += STEP_MS) {
      step();
      queueMs = Math.max(queueMs, state.freeAtMs - state.nowMs);
    }
    expect([below.connection.open, above.connection.open]).toEqual([true, true]);
    return { filled: (state.committedBytes - before) / (bytesPerMs * ms), queueMs };
  }
  return { state, run };
}

test.each([
  [1, {}, 30_000, 400],
  [10, {}, 5000, 120],
  [10, { idleLinks: 9000 }, 5000, 120],
  [100, { idleLinks: 50 }, 3000, 120],
  [10, { tripMs: 600 }, 10_000, 500],
  [10, { commitMs: 500 }, 5000, 120],
])("%d Mbit/s with %j stays full, with a short queue", (megabits, options, ms, queueMsMax) => {
  const { run } = path(125 * megabits, NOISE, options);
  run(ms);
  const { filled, queueMs } = run(ms);
  expect(filled).toBeGreaterThan(0.95);
  expect(queueMs).toBeLessThan(queueMsMax);
});

test("a link that is the bottleneck begins to compress", () => {
  const { run } = path(250, TEXT);
  run(3000);
  expect(run(2000).filled).toBeGreaterThan(10);
});

test("the window recovers when the route gets longer", () => {
  const { state, run } = path(1250, NOISE, { tripMs: 20 });
  run(2000);
  state.tripMs = 200;
  run(10_000);
  expect(run(5000).filled).toBeGreaterThan(0.95);
});

test("loans stay within a quarter of the queue, are shared out, and come back from lanes that rest", async () => {
  const upper = rig(MEMORY);
  const lender = new Lender(upper.context);
  const links = Array.from({ length: 3 }, () => linked({ upper, lender }));
  const page = { message: NOISE.subarray(0, 50_000), sent() {} };
  const creditOf = ({ below }: (typeof links)[number]): number => {
    let bytes = 0;
    while (below.link.hasCredit("returns", bytes)) bytes += 1000;
    return bytes;
  };
  for (const { below, above, carry } of [...links, ...links]) {
    for (let count = 0; count < 100; count++) {
      below.link.trySend("returns", page);
      await carry();
      above.link.acknowledge("returns", 1, []);
    }
    await carry();
  }
  const busy = links.map(creditOf);
  for (let beats = 0; beats < 2; beats++) {
    upper.clock.pass(BEAT_MS);
    for (const { carry } of links) await carry();
  }
  const share = upper.quotas.links.bytesMax / 4 / links.length;
  for (const [index, link] of links.entries())
    expect((busy[index] ?? 0) - creditOf(link)).toBeWithin(share - 1000, share + 1000);
});

test("a receipt for what was never sent closes the link", async () => {
  const { above, carry, rawBelow } = linked();
  rawBelow().send("receipt", "jobs", pack({ bytes: 1 }));
  await carry();
  expect(above.connection.closeReason).toMatch(/not on its way/);
});
