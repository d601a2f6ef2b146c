import { expect, test } from "bun:test";
import type { Mapping } from "../../../src/config/tree.ts";
import { parseTree } from "../../../src/config/yaml.ts";
import { keepCurrent } from "../../../src/exec/schedule/almanac.ts";
import { scheduledJobs } from "../../../src/exec/schedule/jobs.ts";
import { Timer } from "../../../src/exec/schedule/timer.ts";
import { settled } from "../../flow/manual-clock.ts";
import { rig } from "../../flow/rig.ts";
import { bridgeOf, withBridge } from "../../support/bridge.ts";
import { brineMaster } from "../../support/brine-hosts.ts";
import { describeWithSalt } from "../../support/suite.ts";

const HOUR = 3_600_000;
const SCHEDULE = `
last: {function: a.b, cron: "0 3 L * *"}
second: {function: a.b, cron: "0 4 * * 1#2"}
monthly: {function: a.b, when: "20th 5pm"}
once: {function: a.b, once: "Jan 9 2026 6", once_fmt: "%b %d %Y %H"}
bounded: {function: a.b, cron: "0 7 * * *", after: "14th of January 2026", until: "January 16th 2026"}
zoned: {function: a.b, when: "17:00 UTC"}
wrong: {function: a.b, cron: "0 25 * * *"}
`;
const jobsOf = (hasSalt: boolean) => scheduledJobs(parseTree(SCHEDULE, "master", [])?.value as Mapping, hasSalt);

test("times that need Salt are refused on a host that has none", () => {
  expect(() => jobsOf(false)).toThrow("need Salt on this host");
});

await describeWithSalt("times that Salt works out", ["3008.4"], () => {
  test("hold for weeks, though the bridge fails now and then", async () => {
    const salt = await bridgeOf(brineMaster(withBridge("3008.4")));
    const { context, clock } = rig();
    const jobs = jobsOf(true);
    const asked: Promise<unknown>[] = [];
    const ask: typeof salt.ask = (...call) => {
      const answer = asked.length % 3 === 0 ? Promise.reject(new Error("it died")) : salt.ask(...call);
      asked.push(answer.catch(() => {}));
      return answer;
    };
    // Only the wall clock goes through the weeks, since the daemon's other timers would take minutes to.
    let wallMs = new Date(2026, 0, 2).getTime();
    clock.now = () => wallMs;
    keepCurrent(
      context,
      { ask },
      jobs.flatMap(({ timing }) => timing.pages),
    );
    const options = { graceMs: 0, random: () => 0, hasStandIn: false };
    const timers = jobs.map(({ name, timing }) => [name, new Timer(timing, options, clock.now(), 0)] as const);

    const runs: string[] = [];
    for (let hour = 0; hour < 54 * 24; hour++) {
      await asked.at(-1);
      await settled();
      const now = new Date(clock.now());
      for (const [name, timer] of timers) {
        if (timer.look(clock.now())) runs.push(`${name} ${now.getMonth() + 1}/${now.getDate()} ${now.getHours()}`);
      }
      wallMs += HOUR;
      clock.pass(10_000);
    }
    await salt.close();
    // biome-ignore format: a list
    expect(runs).toEqual([
      "once 1/9 6", "second 1/12 4", "bounded 1/14 7", "bounded 1/15 7", "monthly 1/20 17", "last 1/31 3",
      "second 2/9 4", "monthly 2/20 17",
    ]);
    expect(asked.length).toBeLessThan(30);
  });
});
