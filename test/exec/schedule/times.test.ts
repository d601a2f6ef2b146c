import { expect, test } from "bun:test";
import { join } from "node:path";
import { parseCron } from "../../../src/exec/schedule/cron.ts";
import { parseDate, parseFormatted } from "../../../src/exec/schedule/dates.ts";
import { run, succeeded } from "../../support/command.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";

const NOW = "2026-01-28T13:47:20";
const local = (ms: number): string =>
  new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

const DAYS = ["*", "1", "*/2", "*/1", "1-31", "10-20/5,31", "3/9"];
const WEEKDAYS = ["*", "0", "7", "mon-fri", "0-6", "1-7", "*/2", "5-7", "Sat,SUN", "fri-sun", "1/2"];
const CRON = [
  ...DAYS.flatMap((day) => WEEKDAYS.map((weekday) => `30 4 ${day} * ${weekday}`)),
  ...["* * * * *", "*/15 * * * *", "5/20 9-17/4 * * *", "0 0 29 2 *", "0,30 6 1 jan,jun-aug *", "0 0 1 */5 *"],
  ...["@hourly", "@daily", "@weekly", "@monthly", "@yearly", " 1  2 * * * "],
];
// biome-ignore format: a list
const DATES = [
  "5:00pm", "5pm", "12:00am", "12:30 PM", "17:00", "0:05:09", "Monday 5:00pm", "wed 1am", "Tuesday", "Friday at 9:00",
  "2017-11-29 4:00pm", "2017-11-29T16:00:00", "2026/2/3", "12/31/2015 11:59pm", "Jan 5, 2027 8:00", "5 March 2027",
];

await describeWithSalt("the times of a schedule", ["3008.4"], () => {
  test("are those of Salt's croniter and dateutil", async () => {
    const asked = JSON.stringify({ now: NOW, cron: CRON, dates: DATES });
    const { stdout } = succeeded(
      await run([stockProgram("3008.4", "python"), join(import.meta.dir, "oracle.py"), asked]),
    );
    const nowMs = new Date(NOW).getTime();
    function timesOf(text: string): string[] {
      const next = parseCron(text);
      const times = [nowMs];
      while (times.length <= 12) times.push(next(times.at(-1) ?? 0) ?? 0);
      return times.slice(1).map(local);
    }
    expect({
      cron: Object.fromEntries(CRON.map((text) => [text, timesOf(text)])),
      dates: Object.fromEntries(DATES.map((text) => [text, local(parseDate(text)(nowMs))])),
    }).toEqual(JSON.parse(stdout));
  });
});

test.each([
  "* * * *",
  "* * * * * *",
  "60 * * * *",
  "0 0 L * *",
  "0 0 * * 1#2",
  "0 22-2 * * *",
  "*/0 * * * *",
  "0 0 * * 1-x",
  "@reboot",
])("the cron expression %s is refused", (text) => expect(() => parseCron(text)).toThrow("cron"));

test.each(["", "5", "tomorrow", "25:00", "13pm", "2026-02-30", "31/12/2026", "17:00 UTC", "2026-01-01T00:00:00Z"])(
  "the date %j is refused",
  (text) => expect(() => parseDate(text)).toThrow("not a date that Brine reads"),
);

test("once_fmt is read as strptime reads it, or refused", () => {
  expect(local(parseFormatted("3.2.2027 8h", "%d.%m.%Y %Hh"))).toBe("2027-02-03T08:00:00");
  expect(() => parseFormatted("2027-02-03", "%Y-%m-%dT%H")).toThrow("does not fit");
  expect(() => parseFormatted("Feb", "%b")).toThrow("%b is not supported");
});
