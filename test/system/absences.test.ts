import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, killHard, startBelow, untilPeers } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, storedReturns, untilStored } from "../support/control.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";

const SINCE = "not connected since \\d{4}-\\d\\d-\\d\\dT[\\d:]{8}Z";

describeDaemons("absences, two relays down", () => {
  // A command that waited for this timer would fail the test.
  const top = brineTop({ timeout: 600, syndic_wait: 600 });
  const upper = brineRelay("upper", top, { order_masters: true });
  const lower = brineRelay("lower", upper);
  const [near, web, db] = [brineMinion("near", upper), brineMinion("web", lower), brineMinion("db", lower)];
  const exec = (...args: string[]) => top.exec(["--out=json", ...args]);

  beforeAll(async () => {
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower, near);
    await startBelow(lower, web, db);
  });

  test("a stopped minion is named at once, and never runs the job that it was away for", async () => {
    const probe = new Probe();
    await db.stop();
    await untilPeers(lower, 1);
    const outcome = await exec("*", "cmd.run", probe.command);
    const away = expect.stringMatching(new RegExp(`^Minion did not return. \\[Not connected\\].*${SINCE}`));
    expect(printedJson(outcome)).toEqual({ near: "done", web: "done", db: away });
    expect(outcome.code).toBe(1);

    await db.start();
    await untilPeers(lower, 2);
    // Jobs arrive in order, so the first would have come before this one.
    await call(top, ["db"], "test.ping");
    expect(probe.runs).toHaveLength(2);
  });

  test("with --ttl it is named as well, and runs the job when it is back", async () => {
    await db.stop();
    await untilPeers(lower, 1);
    const outcome = await exec("--ttl", "600", "db", "test.echo", "kept");
    expect(printedJson(outcome).db).toContain("The job is kept for it.");
    await db.start();
    expect(await untilStored(top, outcome.stderr.match(/\d{20}/)?.[0] ?? "", ["db"])).toEqual({ db: "kept" });
  });

  test("the minions behind a relay that is away are named, and only if they match", async () => {
    const probe = new Probe();
    await killHard(lower);
    await untilPeers(upper, 1);
    const unreachable = expect.stringMatching(new RegExp(`Its relay lower is unreachable; ${SINCE}`));
    expect(printedJson(await exec("*", "cmd.run", probe.command))).toEqual({
      near: "done",
      web: unreachable,
      db: unreachable,
    });
    expect(await exec("near*", "test.ping")).toMatchObject({ code: 0, stderr: "" });
    expect(await exec("-G", "id:near", "test.ping")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("lower"),
    });

    await lower.start();
    await Promise.all([untilPeers(lower, 2), untilPeers(upper, 2)]);
    await call(top, ["web", "db"], "test.ping");
    expect(probe.runs).toHaveLength(1);
  });

  test("a job does not go down a branch that cannot match", async () => {
    const outcome = await exec("-v", "near", "test.ping");
    const jid = (outcome.stdout + outcome.stderr).match(/\d{20}/)?.[0] ?? "";
    await call(top, ["web"], "test.ping");
    expect([await storedReturns(upper, jid), await storedReturns(lower, jid)]).toMatchObject([{ near: {} }, undefined]);
  });

  test("a minion that was killed in mid-job is reported to have lost the result", async () => {
    const probe = new Probe();
    using command = RunningCommand.on(top, "exec", ["--out=json", "web", "cmd.run", probe.heldCommand]);
    await probe.untilStarted();
    await killHard(web);
    probe.release();
    await web.start();
    const outcome = await command.outcome;
    expect(printedJson(outcome).web).toContain("The job has ended, and the minion lost the result");
    expect([outcome.code, probe.runs.length]).toEqual([1, 1]);
  });

  test("a minion that dies in mid-job is given up after the timeout", async () => {
    const probe = new Probe();
    using command = RunningCommand.on(top, "exec", ["--out=json", "-t", "1", "db", "cmd.run", probe.heldCommand]);
    await probe.untilStarted();
    await killHard(db);
    probe.release();
    expect(printedJson(await command.outcome).db).toMatch(new RegExp(`may have run it; ${SINCE}`));
  });
});
