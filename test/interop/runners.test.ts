import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { publish, untilStored } from "../support/control.ts";
import type { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const SLS = `
quiet: test.succeed_without_changes
changed: test.succeed_with_changes
warned:
  test.configurable_test_state:
    - warnings: [This state is going away, and so is a second line of text that will not fit beside it]
commands:
  cmd.run:
    - names: ["echo one; echo two", "echo no >&2; exit 3"]
`;

await describeWithSalt("brine run beside salt-run", ["3008.4", "3006.29"], () => {
  const top = brineTop();
  const upper = brineRelay("upper", top, { order_masters: true, syndic_wait: 1 });
  const syndic = new RelayHost({ software: "3008.4", id: "syndic", master: upper });
  const stock = new MinionHost({ software: "3006.29", id: "stock", master: syndic });
  const caller = new MinionHost({ software: "3008.4", id: "caller", master: upper });

  const json = async (master: MasterHost, ...args: string[]) =>
    JSON.parse(succeeded(await master.runner([...args, "--out=json"])).stdout);

  beforeAll(async () => {
    writeFiles(syndic.fileRoot, { "demo.sls": SLS });
    await startBelow(await top.start(), upper);
    await Promise.all([syndic.start(), brineMinion("small", upper).start()]);
    await stock.start();
    await until("the stock minion to answer", async () => (await json(top, "manage.up")).includes("stock"), 120_000);
  });

  test("a real state run is looked up and printed as salt-run does it", async () => {
    const jid = await publish(top, "stock", "state.apply", ["demo"]);
    await untilStored(top, jid, ["stock"]);
    for (const flags of [["--force-color"], ["--out=yaml"]]) {
      const [ours, theirs] = await Promise.all(
        [top, syndic].map((at) => at.runner(["jobs.lookup_jid", jid, ...flags])),
      );
      expect(ours?.stdout).toContain("exit 3");
      expect(ours?.stdout).toBe(theirs?.stdout);
    }
    // A stock relay publishes in its own name.
    const theirs = { ...(await json(syndic, "jobs.list_job", jid)), User: "tester" };
    expect(await json(top, "jobs.list_job", jid)).toEqual(theirs);
  });

  test("a job that began on a stock relay, or with salt-call, is listed at the top", async () => {
    succeeded(await syndic.exec(["stock", "test.echo", "from the relay"]));
    succeeded(await caller.stock("3008.4", "salt-call", ["test.echo", "from the minion"]));
    const jids = await until("both jobs", async () => {
      const listed = Object.keys(await json(top, "jobs.list_jobs", "search_function=test.echo"));
      return listed.length === 2 && listed;
    });
    const shown = (id: string, text: string) => ({
      Function: "test.echo",
      Arguments: [text],
      Target: id,
      "Target-type": "glob",
      Minions: [id],
      Result: { [id]: { return: text } },
    });
    expect(await Promise.all(jids.map((jid) => json(top, "jobs.list_job", jid)))).toMatchObject([
      shown("stock", "from the relay"),
      shown("caller", "from the minion"),
    ]);
  });

  test("manage.versions holds a stock minion against Salt's newest release", async () => {
    expect(await json(top, "manage.versions", "-t", "2")).toMatchObject({
      "Minion requires update": { stock: "3006.29" },
      "Up to date": { small: expect.stringContaining("brine") },
    });
  });

  test("a silent minion behind a stock relay is down, and that relay cannot be asked for grains", async () => {
    await stock.stop();
    const status = await json(top, "manage.status", "tgt=s*", "timeout=2", "gather_job_timeout=2");
    expect(status).toEqual({ up: ["small"], down: ["stock"] });
    expect((await top.runner(["cache.grains"])).stderr).toContain("could not ask syndic");
  });
});
