import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { jobFolder } from "../../src/control/salt/job-folder.ts";
import { brineMaster, killHard } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { publish, untilStored } from "../support/control.ts";
import { Probe } from "../support/probe.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import {
  DEFAULT_TIMERS,
  heldOnlyOn,
  NO_TIMEOUT,
  namesakeOf,
  outlast,
  SHORT_TIMERS,
  startTree,
  type Tree,
  TWO_MINUTES,
} from "../support/stock-tools.ts";
import { describeWithSalt } from "../support/suite.ts";
import { untilMapped } from "../support/tree.ts";
import { until } from "../support/until.ts";
import { matrix } from "./fleet.ts";

const FULL = process.env.BRINE_MATRIX === "full";
const DONE = { "m-near": "done", "m-far": "done" };
const RETURNER = { master_job_cache: "brine", returner_dirs: [join(import.meta.dir, "../../salt/returners")] };

type Setup = [Release, orderMasters: boolean];

const SETUPS = matrix<Setup>({
  full: RELEASES.flatMap((release): Setup[] => [false, true].map((order) => [release, order])),
  covering: [["3008.4", false]],
});

await describeWithSalt("Salt's tools on a Brine top, above two relays", RELEASES, () => {
  const top = brineMaster(SHORT_TIMERS, "top");
  let tree: Tree;

  beforeAll(async () => {
    tree = await startTree(await top.start());
    await untilMapped(top, "relay/rack/dead down", "relay/rack/m-far up", "relay/m-near up");
  });

  for (const [release, order_masters] of SETUPS) {
    describe(`${release} with order_masters: ${order_masters}`, () => {
      const salt = (...args: string[]) => top.stock(release, "salt", args);
      beforeAll(() => top.configure("master", { order_masters }));

      test("salt names the dead at once, with the reason, and no other reader takes that for a return", async () => {
        using bus = await top.events();
        const outcome = await salt("--out=json", ...NO_TIMEOUT, "*", "cmd.run", "echo done");
        const away = expect.stringMatching(/\[Not connected\].*not connected since \d{4}/);
        expect([printedJson(outcome), outcome.code]).toEqual([{ ...DONE, dead: away }, 1]);
        const { data } = await bus.waitFor(/^salt\/job\/\w+\/new$/);
        expect((data.minions as string[]).sort()).toEqual(["dead", "m-far", "m-near"]);
        const returned = bus.tagged(/^salt\/job\/\w+\/ret\//).map((event) => event.data.id);
        expect(returned.sort()).toEqual(["m-far", "m-near"]);
      });

      test("manage.status and a batch are right about lower minions", async () => {
        const probe = new Probe();
        const [status, batch] = await Promise.all([
          top.stock(release, "salt-run", ["--out=json", "manage.status"]),
          salt("-b", "1", "-G", "kernel:Linux", "cmd.run", probe.command),
        ]);
        expect(printedJson(status)).toEqual({ up: ["m-far", "m-near"], down: ["dead"] });
        expect(batch).toMatchObject({ code: 0, stdout: expect.stringContaining("Minion dead did not respond") });
        expect(batch.stdout).not.toContain("relay");
        expect(probe.runs).toHaveLength(2);
      });

      test("a long job is waited out, and only its minion is printed", async () => {
        const [plain, json] = [new Probe(), new Probe()];
        const [printed, formatted] = await Promise.all([
          outlast(plain, (flags) => salt(...flags, "m-far", "cmd.run", plain.heldCommand)),
          outlast(json, (flags) => salt(...flags, "--out=json", "m-far", "cmd.run", json.heldCommand)),
        ]);
        expect(printed).toMatchObject({ code: 0, stdout: "m-far:\n    done\n", stderr: "" });
        expect([printedJson(formatted), formatted.code]).toEqual([{ "m-far": "done" }, 0]);
      });

      test.if(FULL && !order_masters)("salt on a relay covers what is below it", async () => {
        const outcome = await tree.relay.stock(release, "salt", ["--out=json", ...NO_TIMEOUT, "*", "test.ping"]);
        const away = expect.stringContaining("[Not connected]");
        expect(printedJson(outcome)).toEqual({ "m-near": true, "m-far": true, dead: away });
      });

      test.if(FULL)("--async gives the jid of a job that reaches lower minions", async () => {
        const jid = /\d{20}/.exec((await salt("--async", "m-*", "cmd.run", "echo done")).stdout)?.[0] ?? "";
        expect(await untilStored(top, jid, ["m-near", "m-far"])).toEqual(DONE);
      });

      test.if(FULL && !order_masters)("salt, a batch and salt-run wait out two minutes on Salt's timers", async () => {
        const [fun, command] = TWO_MINUTES.args;
        const step = {
          "salt.function": [{ name: fun }, { tgt: "m-far" }, { arg: [command] }, { expect_minions: true }],
        };
        writeFiles(top.fileRoot, { "long.sls": JSON.stringify({ step }) });
        const run = (program: string, ...args: string[]) => top.stock(release, program, args, TWO_MINUTES.options);
        // A 3008 batch gives up any minion after its timeout, under a stock master too.
        const batchTimeout = release === "3008.4" ? NO_TIMEOUT : [];
        top.configure("master", DEFAULT_TIMERS);
        const [plain, batch, runner] = await Promise.all([
          run("salt", "m-far", ...TWO_MINUTES.args),
          run("salt", "-b", "1", ...batchTimeout, "m-far", ...TWO_MINUTES.args),
          run("salt-run", "state.orchestrate", "long"),
        ]);
        top.configure("master", SHORT_TIMERS);
        expect(plain).toMatchObject({ code: 0, stdout: "m-far:\n    done\n", stderr: "" });
        expect(batch).toMatchObject({ code: 0, stdout: expect.stringContaining("m-far:\n    done\n"), stderr: "" });
        expect(runner).toMatchObject({ code: 0, stdout: expect.stringContaining("Function cmd.run ran on m-far.") });
      });
    });
  }

  test("3008's salt keeps waiting although the only relay's id is that of a minion which is quick", async () => {
    const namesake = await namesakeOf(tree.relay, top).start();
    const probe = new Probe();
    const slowBelow = heldOnlyOn(tree.far, probe);
    const outcome = await outlast(probe, (flags) =>
      top.stock("3008.4", "salt", [...flags, "-L", "relay,m-far", "cmd.run", slowBelow]),
    );
    await killHard(namesake);
    expect(outcome).toMatchObject({ code: 0, stdout: "m-far:\n    done\nrelay:\n    quick\n", stderr: "" });
  });
  describe("with the returner", () => {
    const cache = join(top.cacheDir, "jobs");
    const folderOf = (jid: string): string => jobFolder({ cachedir: top.cacheDir, hash_type: "sha256" }, jid);
    let jid: string;

    beforeAll(async () => {
      top.configure("master", { ...RETURNER, order_masters: false, keep_jobs_seconds: 3600 });
      await top.restart();
      await until("the tree to be back", async () => (await top.exec(["m-*", "test.ping"])).code === 0);
      jid = await publish(top, ["m-near", "m-far", "dead"], "cmd.run", ["echo done"]);
      await untilStored(top, jid, ["m-near", "m-far"]);
    });

    for (const release of RELEASES) {
      const runner = async (...args: string[]) => {
        const outcome = await top.stock(release, "salt-run", ["--out=json", ...args]);
        // 3008 warns of objects that it has itself left open.
        expect(outcome.stderr).toMatch(/^(.*unclosed .*\n)*$/);
        return printedJson<Record<string, unknown>>(outcome);
      };

      test(`${release} reads a job of the whole tree`, async () => {
        const returned = { return: "done", retcode: 0, success: true };
        expect(await runner("jobs.list_job", jid)).toMatchObject({
          Function: "cmd.run",
          Arguments: ["echo done"],
          Minions: ["dead", "m-far", "m-near"],
          Result: { "m-near": returned, "m-far": returned },
        });
      });

      test.if(FULL || release === "3006.29")(`${release} lists Brine's jobs beside its own`, async () => {
        expect(await runner("jobs.lookup_jid", jid)).toEqual<unknown>(DONE);
        const functions = Object.values(await runner("jobs.list_jobs")).map((job) => job.Function);
        expect(functions).toContainValues(["cmd.run", "runner.jobs.lookup_jid"]);
      });

      test.if(FULL || release === "3007.16")(`${release}'s salt needs no job record`, async () => {
        const outcome = await top.stock(release, "salt", ["--show-jid", "m-far", "test.ping"]);
        expect(outcome).toMatchObject({ code: 0, stdout: expect.stringContaining("m-far:\n    True"), stderr: "" });
        expect(existsSync(folderOf(/\d{20}/.exec(outcome.stdout)?.[0] ?? ""))).toBeFalse();
      });

      test.if(FULL)(`${release} runs the other job runners`, async () => {
        expect(await runner("jobs.exit_success", jid)).toEqual<unknown>({ "m-near": true, "m-far": true, dead: false });
        expect(await runner("jobs.list_job", "20000101000000000000")).toHaveProperty("Error");
        const probe = new Probe();
        const held = await publish(top, ["m-far"], "cmd.run", [probe.heldCommand]);
        await probe.untilStarted();
        const active = await runner("jobs.active").finally(() => probe.release());
        expect(active[held]).toMatchObject({ Function: "cmd.run", Running: [{ "m-far": expect.anything() }] });
      });
    }

    test("the records of salt-run are removed after keep_jobs_seconds, and no sooner", async () => {
      const folders = readdirSync(cache).flatMap((group) =>
        readdirSync(join(cache, group)).map((job) => join(cache, group, job)),
      );
      const [old = "", ...young] = folders;
      expect(young).not.toBeEmpty();
      utimesSync(join(old, "jid"), 0, 0);
      await top.restart();
      await until("the old record to go", () => !existsSync(old));
      await top.stop();
      expect(young.filter((folder) => !existsSync(folder))).toBeEmpty();
    });

    test.if(FULL)("a stock master runs on the same config, with its own cache", async () => {
      top.configure("master", { order_masters: true });
      await top.restart("3007.16");
      await until("the relay to be back", async () =>
        (await top.exec(["m-near", "test.ping"])).stdout.includes("True"),
      );
      const { stdout } = succeeded(await top.exec(["--show-jid", "-L", "m-near", "cmd.run", "echo done"]));
      const listed = await top.runner(["--out=json", "jobs.list_job", /\d{20}/.exec(stdout)?.[0] ?? ""]);
      expect(printedJson(listed)).toMatchObject({ Target: ["m-near"], Result: { "m-near": { return: "done" } } });
    });
  });
});
