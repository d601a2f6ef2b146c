import { expect, test } from "bun:test";
import type { Mapping } from "../../../src/config/tree.ts";
import { parseTree } from "../../../src/config/yaml.ts";
import { scheduledJobs } from "../../../src/exec/schedule/jobs.ts";
import { Timer } from "../../../src/exec/schedule/timer.ts";

const MINUTE = 60_000;
/** A Wednesday. */
const START = new Date("2026-01-28T10:00:00").getTime();

const jobsOf = (yaml: string) => scheduledJobs(parseTree(yaml, "master", [])?.value as Mapping, false);

function timerOf(options: string, { beside = "", lastAt = 0, random = 0 } = {}): Timer {
  const [job] = jobsOf(`job: {function: a.b, ${options}}\n${beside}`);
  if (!job) throw new Error("it would never run");
  return new Timer(
    job.timing,
    { graceMs: MINUTE, random: () => random, hasStandIn: job.standIn !== undefined },
    START,
    lastAt,
  );
}

/** The minutes after the start at which it runs. A stand-in's are negative. */
function runs(timer: Timer, minutes: number): number[] {
  return Array.from({ length: minutes + 1 }, (_, minute) => minute).flatMap((minute) => {
    const turn = timer.look(START + minute * MINUTE);
    return turn ? [turn === "run" ? minute : -minute] : [];
  });
}

const SKIP = "skip_during_range: {start: '10:15', end: '10:44:30'}";

test.each([
  ["hours: 1, minutes: 30", 200, [0, 90, 180]],
  ["days: 1, run_on_start: False", 3000, [1440, 2880]],
  ["cron: '*/20 * * * *'", 45, [20, 40]],
  ["cron: '0 11 * * *', run_on_start: True", 100, [0, 60]],
  ["when: 10:30am", 1500, [30, 1470]],
  ["when: [Wednesday 9:00am, Thursday 10:00am]", 12_000, [1440, 10_020, 11_520]],
  ["once: '2026-01-28T10:05:00'", 3000, [5]],
  ["once: '2026-01-28T09:59:30'", 5, [0]],
  ["once: '2026-01-28T09:58:00'", 5, []],
  ["minutes: 20, range: {start: '10:30', end: '11:00'}", 100, [30, 50]],
  ["minutes: 20, range: {start: '10:10', end: '10:49:30', invert: True}", 80, [0, 50, 70]],
  ["hours: 1, range: {start: 8pm, end: 9pm}, run_on_start: True", 100, [0]],
  [`minutes: 20, ${SKIP}`, 70, [0, 60]],
  [`cron: '20 * * * *', ${SKIP}, run_after_skip_range: True`, 90, [45, 80]],
  ["minutes: 20, after: '10:30', until: '11:10'", 120, [40, 60]],
  ["cron: '*/20 * * * *', skip_explicit: [{time: '2026-01-28 10:20', time_fmt: '%Y-%m-%d %H:%M'}]", 45, [40]],
  ["cron: '0 * * * *', run_explicit: [{time: '2026-01-28 10:20', time_fmt: '%Y-%m-%d %H:%M'}]", 70, [20, 60]],
  ["cron: '30 * * * *', splay: {start: 120, end: 300}", 100, [32, 92]],
])("%s, over %d minutes", (options, minutes, expected) => {
  expect(runs(timerOf(options), minutes)).toEqual(expected);
});

test("what stands beside the jobs applies to each", () => {
  expect(runs(timerOf("minutes: 20", { beside: `${SKIP}\nskip_function: c.d` }), 70)).toEqual([0, -20, -40, 60]);
  expect(runs(timerOf("minutes: 20", { beside: "splay: 180", random: 0.999 }), 50)).toEqual([0, 23, 46]);
  expect(jobsOf("enabled: False\njob: {function: a.b, seconds: 1}")).toEqual([]);
});

test("a set time that has been run is not run again by a start just after it", () => {
  expect(runs(timerOf("once: '2026-01-28T09:59:30'", { lastAt: START - 30_000 }), 5)).toEqual([]);
});

test("a clock that is set back delays no interval and repeats no set time", () => {
  const [interval, daily] = [timerOf("minutes: 20"), timerOf("when: 10:05am")];
  for (const timer of [interval, daily]) runs(timer, 10);
  expect([runs(interval, 15), runs(daily, 15)]).toEqual([[10], []]);
});

test("a job that is disabled, a dry run or without a time is left out, whatever else it has", () => {
  expect(
    jobsOf("a: {enabled: False, cron: x}\nb: {function: a.b, dry_run: True, seconds: 1}\nc: {function: a.b}"),
  ).toEqual([]);
});

test.each([
  ["seconds: 5, cron: '* * * * *'", "seconds and cron cannot be used together"],
  ["when: tea time", 'when: "tea time" is not a date'],
  ["when: 17:00", "when: expected a date or a time, in quotes"],
  ["seconds: soon", "seconds: expected a number"],
  ["seconds: 5, range: {start: 10pm, end: 2am}", "range: its end must be after its start"],
  ["seconds: 5, splay: {start: 9, end: 1}", "splay: its end is before its start"],
  ["seconds: 5, args: one", "args: expected a list"],
])("%s is refused, with its place", (options, cause) => {
  expect(() => timerOf(options)).toThrow(`master:1: schedule.job: ${cause}`);
});
