import { beforeAll, expect, test } from "bun:test";
import { brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilStatus, untilStored } from "../support/control.ts";
import { byId, listTarget, startJob, untilAnswering } from "../support/jobs.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { RELEASES } from "../support/releases.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** A minion then gives a return up after a second or two. */
const IMPATIENT = { return_retry_timer: 1, return_retry_timer_max: 2, return_retry_tries: 1 };
const GAVE_UP = /failed to return the job information/g;

await describeWithSalt("stock minions behind two relays", RELEASES, () => {
  // A command that waited for this timer would fail the test.
  const top = brineTop({ timeout: 600, syndic_wait: 600 });
  const [east, west] = [brineRelay("east", top), brineRelay("west", top)];
  const caching = RELEASES.map((software) => {
    return new MinionHost({
      software,
      id: `caching-${software}`,
      master: east,
      settings: { ...IMPATIENT, cache_jobs: true },
    });
  });
  const forgetful = new MinionHost({ software: "3008.4", id: "forgetful", master: east, settings: IMPATIENT });
  const far = new MinionHost({ software: "3006.29", id: "far", master: west });
  const losers = [...caching, forgetful];

  beforeAll(async () => {
    await startBelow(await top.start(), east, west);
    await Promise.all([...losers, far].map((minion) => minion.start()));
    await untilAnswering(top, [...losers, far]);
  });

  test("a ping gives one outcome per minion, names the stopped one with its reason, and lists no relay", async () => {
    await far.stop();
    await untilStatus(west, "no subscriber", ({ stock_subscribers }) => stock_subscribers === 0);
    const outcome = await top.exec(["--out=json", "*", "test.ping"]);
    const away = expect.stringMatching(/\[Not connected\].*not connected since \d{4}/);
    expect(printedJson(outcome)).toEqual({ ...byId(losers, () => true), far: away });
    expect([outcome.stdout.match(/^\{/gm)?.length, outcome.code]).toEqual([losers.length + 1, 1]);
  });

  test("a result that was given up is fetched where cache_jobs allows, even with no caller, and else reported", async () => {
    const probe = new Probe();
    const job = ["cmd.run", probe.heldCommand];
    using command = RunningCommand.on(top, "exec", ["--out=json", ...listTarget(losers), ...job]);
    const unwatched = await startJob(top, [...listTarget(caching), ...job]);
    await probe.untilStarted(losers.length + caching.length);
    await east.stop();
    probe.release();
    for (const minion of losers) {
      const jobs = minion === forgetful ? 1 : 2;
      await until(`${minion.id} to give its returns up`, () => (minion.log().match(GAVE_UP)?.length ?? 0) >= jobs);
    }
    await east.start();

    const outcome = await command.outcome;
    const lost = expect.stringContaining("The job has ended, and the minion lost the result");
    expect(printedJson(outcome)).toEqual({ ...byId(caching, () => "done"), forgetful: lost });
    const ids = caching.map(({ id }) => id);
    expect(await untilStored(top, unwatched, ids)).toEqual(byId(caching, () => "done"));
    expect(probe.runs).toHaveLength(losers.length + caching.length);
  });
});
