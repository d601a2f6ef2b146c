import { beforeAll, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { killHard } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { storedReturns, untilOutboxesEmpty } from "../support/control.ts";
import { Daemon } from "../support/daemon.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { minionPkiDir } from "../support/minion-identity.ts";
import { Probe } from "../support/probe.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import {
  DEFAULT_TIMERS,
  heldOnlyOn,
  NO_TIMEOUT,
  outlast,
  Questions,
  SHORT_TIMERS,
  startTree,
  type Tree,
  TWO_MINUTES,
} from "../support/stock-tools.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix } from "./fleet.ts";

const FULL = process.env.BRINE_MATRIX === "full";
const NOT_RUN = { not_run: expect.stringContaining("did not run") };
const SILENT = expect.stringContaining("Minion did not return");
const DONE = { "m-near": "done", "m-far": "done" };
const PONGS = { "m-near": true, "m-far": true };
const ALIVE = ["-C", "* and not dead"];

const ORCHESTRATION = `
step:
  salt.state:
    - tgt: "* and not dead and not m-*"
    - tgt_type: compound
    - sls: nothing
`;

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3006.29", "3008.4"] })) {
  const asksOnlyKeys = release === "3008.4";
  // By default a case runs on the one release that it is hardest for.
  const onNewest = test.if(FULL || asksOnlyKeys);
  const onOldest = test.if(FULL || !asksOnlyKeys);

  await describeWithSalt(`the salt command of a ${release} top, above two Brine relays`, [release], () => {
    const top = new MasterHost({ id: "top", software: release, settings: { order_masters: true, ...SHORT_TIMERS } });
    const salt = (...args: string[]) => top.exec(["--out=json", ...args]);
    let tree: Tree;

    beforeAll(async () => {
      tree = await startTree(await top.start(), { timeout: 2, gather_job_timeout: 5 });
    });

    onOldest("a ping ends on the last return, even for a target that names the relay", async () => {
      const outcome = await salt(...NO_TIMEOUT, ...ALIVE, "test.ping");
      expect(printedJson(outcome)).toEqual({ ...PONGS, relay: true });
      expect(outcome).toMatchObject({ code: 0, stderr: "" });
    });

    onNewest("a job names the dead at once, and no cache has a return of the relay", async () => {
      using bus = await top.events();
      const outcome = await salt(...NO_TIMEOUT, "*", "cmd.run", "echo done");
      expect(printedJson(outcome)).toEqual({ ...DONE, relay: NOT_RUN, dead: SILENT });
      expect(outcome.code).toBe(1);

      const jid = String((await bus.waitFor(/^salt\/job\/\w+\/new$/)).data.jid);
      const [announced, ...returned] = bus.tagged(new RegExp(`^(syndic/relay/${jid}|salt/job/${jid}/ret/.*)$`));
      expect(announced?.data).toMatchObject({ minions: ["m-near", "m-far"], missing: ["dead"] });
      expect(returned.map(({ data }) => data.id).sort()).toEqual(["m-far", "m-near", "relay"]);
      await untilOutboxesEmpty(tree.relay);
      expect(printedJson(await top.runner(["--out=json", "jobs.lookup_jid", jid]))).toEqual(DONE);
      expect(Object.keys((await storedReturns(tree.relay, jid)) ?? {})).toEqual(["m-far", "m-near"]);
    });

    test.if(FULL)("a job whose only minion is dead ends at once", async () => {
      const outcome = await salt(...NO_TIMEOUT, "dead", "cmd.run", "echo done");
      expect(printedJson(outcome)).toEqual({ relay: NOT_RUN, dead: SILENT });
    });

    onOldest("a ping names the dead, and manage.status calls up only the living", async () => {
      const [ping, status] = await Promise.all([salt("*", "test.ping"), top.runner(["--out=json", "manage.status"])]);
      expect(printedJson(ping)).toEqual({ ...PONGS, relay: true, dead: SILENT });
      expect(printedJson(status)).toEqual({ up: ["m-far", "m-near", "relay"], down: [] });
    });

    onOldest("a batch with failhard reaches every minion, and succeeds", async () => {
      const probe = new Probe();
      const outcome = await top.exec([...NO_TIMEOUT, "-b", "1", "--failhard", ...ALIVE, "cmd.run", probe.command]);
      expect(outcome).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("not_run") });
      expect(probe.runs).toHaveLength(2);
    });

    test("a long job is waited out, with no entry for a relay that was not listed", async () => {
      const probe = new Probe();
      const outcome = await outlast(probe, (flags) =>
        salt(...flags, "-L", "m-near,m-far", "cmd.run", probe.heldCommand),
      );
      expect([printedJson(outcome), outcome.code]).toEqual([DONE, 0]);
      expect(outcome.stderr).toMatch(asksOnlyKeys ? /^.*returning errors on minion relay\n$/ : /^$/);
    });

    onNewest("a long job is waited out across a crash of the relay", async () => {
      const probe = new Probe();
      using bus = await top.events();
      // The relay must be back before the command next asks.
      top.configure("master", { gather_job_timeout: 15 });
      const questions = new Questions();
      const running = salt(...questions.flags, "m-*", "cmd.run", probe.heldCommand);
      await questions.untilAsked(1);
      top.configure("master", SHORT_TIMERS);
      await bus.waitFor(/^salt\/job\/\w+\/ret\/(relay|m-far)$/);
      await killHard(tree.relay);
      await tree.relay.start();
      await questions.untilAsked(2);
      probe.release();
      const outcome = await running;
      expect(printedJson(outcome)).toEqual({ ...DONE, ...(asksOnlyKeys && { relay: NOT_RUN }) });
      expect(outcome).toMatchObject({ code: 0, stderr: "" });
    });

    for (const fate of matrix({ full: ["dies", "loses its result"], covering: ["dies"] })) {
      onNewest(`a minion that ${fate} in mid-job is named`, async () => {
        const probe = new Probe();
        const running = salt("m-*", "cmd.run", probe.heldCommand);
        await probe.untilStarted(2);
        await killHard(tree.far);
        probe.release();
        if (fate === "dies") await running;
        await tree.far.start();
        expect(printedJson(await running)).toMatchObject({ "m-near": "done", "m-far": SILENT });
        await tree.untilWhole();
      });
    }

    test.if(FULL)("a two-minute job is waited out with Salt's default timers", async () => {
      top.configure("master", DEFAULT_TIMERS);
      const outcome = await top.exec(["--out=json", "m-far", ...TWO_MINUTES.args], TWO_MINUTES.options);
      top.configure("master", SHORT_TIMERS);
      expect(printedJson(outcome)).toEqual({ "m-far": "done", ...(asksOnlyKeys && { relay: NOT_RUN }) });
      expect(outcome).toMatchObject({ code: 0, stderr: "" });
    });

    test.if(FULL)("an orchestration of states succeeds", async () => {
      const stock = await new MinionHost({ id: "stock", software: release, master: tree.rack }).start();
      writeFiles(top.fileRoot, { "orch.sls": ORCHESTRATION });
      writeFiles(tree.rack.fileRoot, { "nothing.sls": "nothing:\n  test.succeed_without_changes: []\n" });
      const outcome = await top.runner(["state.orchestrate", "orch"]);
      await stock.stop();
      await tree.rack.key(["-y", "-d", "stock"]);
      expect(outcome.stdout).toMatch(/States ran successfully\. No changes made to (stock, relay|relay, stock)\./);
      expect(outcome.code).toBe(0);
    });

    /** A stock minion on the relay's own config folder. */
    async function startNamesake(master: MasterHost): Promise<AsyncDisposable> {
      const { relay } = tree;
      using bus = await master.events();
      relay.configure("minion", { master_port: master.retPort });
      const argv = [stockProgram(release, "salt-minion"), "-c", relay.configDir];
      const minion = new Daemon("the relay's minion", argv, join(relay.root, "minion.log"));
      await bus.waitFor("salt/minion/relay/start");
      await untilAnswering(master, [relay]);
      return {
        async [Symbol.asyncDispose]() {
          await minion.stop();
          rmSync(join(minionPkiDir(relay), "minion_master.pub"));
        },
      };
    }

    onNewest("the relay leaves its id to a minion of its host that signs in to the top", async () => {
      await using _ = await startNamesake(top);
      using bus = await top.events();
      const probe = new Probe();
      const running = salt(...NO_TIMEOUT, "-L", "relay", "cmd.run", probe.heldCommand);
      await probe.untilStarted();
      const { jid } = (await bus.waitFor(/^salt\/job\/\w+\/new$/)).data;
      // The relay has long dealt with the first job when it is through with a second.
      expect(printedJson(await salt(...NO_TIMEOUT, "m-near", "test.ping"))).toEqual({ "m-near": true });
      probe.release();
      expect(printedJson(await running)).toEqual({ relay: "done" });
      expect(bus.tagged(`salt/job/${jid}/ret/relay`)).toHaveLength(1);
    });

    onNewest("a minion of its host that signs in to the relay has its return, and cuts no long job short", async () => {
      await using _ = await startNamesake(tree.relay);
      const probe = new Probe();
      const slowBelow = heldOnlyOn(tree.far, probe);
      const outcome = await outlast(probe, (flags) => salt(...flags, "-L", "relay,m-far", "cmd.run", slowBelow));
      expect(printedJson(outcome)).toEqual({ relay: "quick", "m-far": "done" });
      expect(outcome).toMatchObject({ code: 0, stderr: "" });
    });
  });
}
