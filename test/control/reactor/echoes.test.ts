import { expect, test } from "bun:test";
import { Echoes } from "../../../src/control/reactor/echoes.ts";
import { Lineage, Loop } from "../../../src/control/reactor/lineage.ts";
import { ManualClock } from "../../flow/manual-clock.ts";

const HOUR = 3_600_000;

/** Reactions take turns. Each then sets off events after the delays in `echoes`. */
function rule(echoes: number[] = [], takesMs = 5) {
  const clock = new ManualClock();
  const seen = { passed: [] as number[], cut: 0, longestWaitMs: 0 };
  let [sent, freeAt] = [0, 0];
  const send = (): void => guard.offer("key", { number: sent++, at: clock.now() });
  const guard = new Echoes<{ number: number; at: number }>(clock, 20, {
    pass({ number, at }) {
      seen.passed.push(number);
      seen.longestWaitMs = Math.max(seen.longestWaitMs, clock.now() - at);
      freeAt = Math.max(freeAt, clock.now()) + takesMs;
      clock.after(freeAt - clock.now(), () => {
        guard.acted("key");
        for (const ms of echoes) clock.after(ms, send);
      });
    },
    cut: () => seen.cut++,
  });
  return { clock, seen, send };
}

test.each([[[10]], [[800]], [[8000]]])("a loop with a delay of %j ms is cut", (echoes) => {
  const { clock, seen, send } = rule(echoes);
  send();
  clock.pass(HOUR);
  expect([seen.cut, seen.passed.length, clock.timers.size]).toEqual([1, 22, 0]);
});

test("a loop that doubles at each round is cut", () => {
  const { clock, seen, send } = rule([50, 50]);
  send();
  clock.pass(60_000);
  expect([seen.cut, clock.timers.size]).toEqual([1, 0]);
});

test("after a cut, the same event is reacted to again", () => {
  const { clock, seen, send } = rule([10]);
  for (const _ of [1, 2]) {
    send();
    clock.pass(10_000);
  }
  expect([seen.cut, seen.passed.length]).toEqual([2, 44]);
});

const repeat = (count: number, ms: number): number[] => Array(count).fill(ms);
let seed = 1;
const random = (): number => {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
};

test.each([
  ["all at once", repeat(5000, 0)],
  ["quickly", repeat(5000, 10)],
  ["as a beacon does", repeat(500, 5000)],
  ["just up to a trial", repeat(21, 50)],
  ["quickly and then slowly", [...repeat(20, 10), ...repeat(100, 800)]],
  ["in bursts", Array.from({ length: 40 }, () => [...repeat(20, 10), 3000]).flat()],
  ["at random", Array.from({ length: 3000 }, () => -300 * Math.log(random()))],
])("a sender that sends %s loses nothing, and keeps its order", (_, gaps) => {
  const { clock, seen, send } = rule();
  for (const ms of gaps) {
    send();
    clock.pass(ms);
  }
  clock.pass(HOUR);
  expect([seen.cut, seen.passed]).toEqual([0, [...gaps.keys()]]);
  expect(seen.longestWaitMs).toBeLessThanOrEqual(Math.max(2000, 3 * Math.max(...gaps)));
});

test.each([
  ["a burst and then a trickle", [...repeat(600, 10), ...repeat(5, 3000)]],
  ["one burst after another", Array.from({ length: 12 }, () => [...repeat(30, 10), 2900]).flat()],
])("%s loses nothing under a rule that is slower than its sender", (_, gaps) => {
  const { clock, seen, send } = rule([], 100);
  for (const ms of gaps) {
    send();
    clock.pass(ms);
  }
  clock.pass(HOUR);
  expect([seen.cut, seen.passed]).toEqual([0, [...gaps.keys()]]);
});

test("a chain of reactions is cut when it repeats itself, through others too", () => {
  const lineage = new Lineage(100);
  let cause = lineage.extend(undefined, "a", "same");
  for (let round = 1; round < 10; round++) cause = lineage.extend(lineage.extend(cause, "b", `${round}`), "a", "same");
  expect(() => lineage.extend(lineage.extend(cause, "b", "last"), "a", "same")).toThrow(new Loop("a -> b -> a"));
});

test("what follows from one event may repeat a reaction only so often, however it fans out", () => {
  const lineage = new Lineage(100);
  const first = lineage.extend(undefined, "a", "");
  for (let minion = 0; minion < 5000; minion++) lineage.extend(first, "other", `${minion}`);
  for (let minion = 0; minion < 100; minion++) lineage.extend(first, "a", `${minion}`);
  expect(() => lineage.extend(first, "a", "one more")).toThrow(Loop);
  expect(lineage.extend(undefined, "a", "").parent).toBeUndefined();
});

test("a fleet that one reaction has set going may take steps through the same reaction, but not for ever", () => {
  const lineage = new Lineage(100);
  const first = lineage.extend(undefined, "step", "");
  const steps = (minion: string, count: number): void => {
    let cause = first;
    for (let step = 0; step < count; step++) cause = lineage.extend(cause, "step", `${step}`, minion);
  };
  for (let minion = 0; minion < 5000; minion++) steps(`${minion}`, 3);
  expect(() => steps("endless", 101)).toThrow(Loop);

  const deploy = lineage.extend(undefined, "deploy", "");
  for (let minion = 0; minion < 5000; minion++) lineage.extend(lineage.extend(deploy, "tell", "begun"), "tell", "done");
});

test("a higher limit on repeats raises the others", () => {
  expect([2, 100, 1000].map((repeats) => new Lineage(repeats).limits)).toMatchObject([
    { identical: 10, echoes: 20 },
    { identical: 10, echoes: 20 },
    { identical: 100, echoes: 200 },
  ]);
});
