// One host is started as stock, then as Brine, then each again, under the same stock minions.
import { beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { AskingMinion } from "../support/asking-minion.ts";
import { withBridge } from "../support/bridge.ts";
import { printedJson } from "../support/command.ts";
import { byId, returnsInCache, startJob, untilAnswering } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { RELEASES, type Release, type Software } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix, startAll, stockMinions } from "./fleet.ts";

const SETTINGS = {
  // Each publish of a peer needs a second worker of a stock master.
  worker_threads: 5,
  peer: { "minion-": ["test.echo", { "*3007": ["test.arg", "state.show_top"] }], "minion-3008": ["test.ping"] },
  peer_run: { "minion-300[78]": ["mine.get"], "minion-3008": ["test.arg", "config.get"] },
};

/** Each minion evaluates these in one template. */
const CALLS = {
  mine: "salt['mine.get']('minion-*', 'zone')",
  several: "salt['mine.get']('G@id:minion-3007 or *3006', 'zone,guarded', 'compound')",
  others: "salt['mine.get']('minion-*', 'zone', exclude_minion=True)",
  publish: "salt['publish.publish']('minion-*', 'test.echo', ['hello'], timeout=100)",
  full: "salt['publish.full_data']('minion-3007', 'state.show_top', ['concurrent=True'], timeout=100)",
  arguments: "salt['publish.publish']('*3007', 'test.arg', ['1.0', 'a=[1]', {'b': 2}], timeout=100)['minion-3007']",
  nobody: "salt['publish.publish']('nobody', 'test.echo', ['hello'])",
  some: "salt['publish.publish']('minion-3006', 'test.ping', timeout=100)",
  outside: "salt['publish.publish']('minion-*', 'test.arg')",
  forbidden: "salt['publish.publish']('minion-*', 'cmd.run', ['true'])",
  runner: "salt['publish.runner']('mine.get', ['minion-3007', 'fun=zone,guarded'])",
  bridged: "salt['publish.runner']('test.arg', ['1', 'a=b'])",
  asker: "salt['publish.runner']('config.get', ['id'])",
  forbidden_runner: "salt['publish.runner']('jobs.list_jobs')",
};
const TEMPLATE = `#!jinja|json\n{{ {${Object.entries(CALLS).map(([name, call]) => `'${name}': ${call}`)}} | tojson }}`;
/** Of the keywords that describe a job, the others differ from job to job. Brine sends a checked target as a list. */
const STEADY = /^(?!__pub_(?!id|fun|arg))/;

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3008.4"] })) {
  await describeWithSalt(`the mine, peers and old jobs through swaps of a ${release} master`, RELEASES, () => {
    const master = new MasterHost({ software: release, settings: withBridge(release, SETTINGS) });
    const minions = stockMinions(master);
    const exec = async (...args: string[]) => printedJson(await master.exec(["--out=json", "-t", "120", ...args]));
    const runner = async (...args: string[]) => printedJson<object>(await master.runner([...args, "--out=json"]));
    let jid: string;
    let underSalt: { answers: unknown; job: unknown; listed: unknown };

    async function answers(): Promise<Record<string, Record<string, unknown>>> {
      const all = await exec("minion-*", "slsutil.renderer", "salt://calls.sls");
      return JSON.parse(JSON.stringify(all), (key, value) => (STEADY.test(key) ? value : undefined));
    }
    const oldJob = async () => ({
      job: await runner("jobs.list_job", jid),
      listed: await runner("jobs.list_jobs", "search_function=test.rand_str"),
    });

    /** A minion sends to the mine in the background. */
    async function setZone(zone: string): Promise<void> {
      await exec("minion-*", "mine.send", "zone", "mine_function=test.echo", `text=${zone}`);
      await until("the mine to change", async () =>
        Bun.deepEquals(
          await zones(),
          byId(minions, () => zone),
        ),
      );
    }
    const zones = async () => (await exec("minion-3006", "mine.get", "minion-*", "zone"))["minion-3006"];

    async function swap(software: Software): Promise<void> {
      await master.restart(software);
      await untilAnswering(master, minions);
    }

    beforeAll(async () => {
      writeFiles(master.fileRoot, { "calls.sls": TEMPLATE, "top.sls": "base: {'*': [site]}\n" });
      await master.start();
      await startAll(minions);
      await exec("minion-*", "mine.send", "guarded", "mine_function=test.ping", "allow_tgt=*3007");
      // A stock master loses one of two sends that overlap.
      await until("the guarded values", async () => {
        const { "minion-3007": values } = await exec("minion-3007", "mine.get", "minion-*", "guarded");
        return Object.keys(values as object).length === minions.length;
      });
      await setZone("first");
      jid = await startJob(master, ["minion-*", "test.rand_str"]);
      await returnsInCache(master, jid, minions);
      underSalt = { answers: await answers(), ...(await oldJob()) };
      await swap("brine");
    });

    test("minions get the same from the mine that Salt left, from their peers and from runners", async () => {
      const got = await answers();
      expect<unknown>(got).toEqual(underSalt.answers);
      expect(got["minion-3008"]).toMatchObject({
        mine: byId(minions, () => "first"),
        publish: byId(minions, () => "hello"),
        arguments: { kwargs: { a: [1], __pub_id: "minion-3008" } },
        runner: { zone: { "minion-3007": "first" } },
        asker: "minion-3008",
        bridged: { args: [1], kwargs: { a: "b" } },
      });
      for (const call of ["several", "runner"]) expect(got["minion-3007"]?.[call]).toHaveProperty("guarded");
    });

    test("a job from before the swap can be looked up", async () => {
      expect<unknown>(await oldJob()).toEqual({ job: underSalt.job, listed: underSalt.listed });
      expect(Object.keys(await runner("jobs.lookup_jid", jid))).toEqual(minions.map(({ id }) => id));
    });

    test("bridged pillar sees a mine value as soon as it is acknowledged", async () => {
      writeFiles(master.pillarRoot, {
        "top.sls": "base: {minion-3007: [zones]}\n",
        "zones.sls": "zones: {{ salt['saltutil.runner']('mine.get', arg=['*', 'zone']) | tojson }}\n",
      });
      await setZone("second");
      const other = await AskingMinion.signIn(master, "other");
      for (const zone of ["east", "west"]) {
        expect(await other.send({ zone })).toBe(true);
        const pillar = await exec("minion-3007", "pillar.items");
        expect(pillar).toEqual({ "minion-3007": { zones: { ...byId(minions, () => "second"), other: zone } } });
      }
      writeFiles(master.pillarRoot, { "top.sls": "" });
    });

    test("stock Salt goes on from Brine's mine, and Brine from what stock has changed", async () => {
      await swap(release);
      expect(await zones()).toEqual(byId(minions, () => "second"));
      await setZone("third");
      await exec("minion-3008", "mine.flush");
      const left = { "minion-3006": "third", "minion-3007": "third" };
      await until("the flush", async () => Bun.deepEquals(await zones(), left));
      await swap("brine");
      expect(await zones()).toEqual(left);
    });

    test("a minion can revoke its key, and its data goes too", async () => {
      const file = join(master.cacheDir, release === "3008.4" ? "mine/minion-3007.p" : "minions/minion-3007/mine.p");
      expect(existsSync(file)).toBe(true);
      await startJob(master, ["minion-3007", "saltutil.revoke_auth"]);
      await until("its mine to go", () => !existsSync(file));
    });
  });
}
