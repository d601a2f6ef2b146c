import { beforeAll, expect, test } from "bun:test";
import { Turnstile, TwoRelayTree } from "../support/batches.ts";
import { killHard } from "../support/brine-hosts.ts";
import { type Outcome, printedJson, succeeded } from "../support/command.ts";
import { untilStored } from "../support/control.ts";
import { MinionHost } from "../support/minion-host.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const RELEASE = "3008.4";
const BRINE_MINIONS = ["m1", "m2", "m3", "m4"];

await describeWithSalt("brine exec beside the salt command, through two relays", [RELEASE], () => {
  const tree = new TwoRelayTree({ top: ["m1"], upper: ["m2"], lower: ["m3", "m4"] }, { timeout: 30 });
  const { top } = tree;
  const stock = new MinionHost({ id: "stock", software: RELEASE, master: tree.lower });
  const salt = (...args: string[]) => top.stock(RELEASE, "salt", args);
  const saltRun = async (...args: string[]) =>
    JSON.parse((await top.stock(RELEASE, "salt-run", ["--out=json", ...args])).stdout);
  const startAsync = async (gate: Turnstile): Promise<string> => {
    const { stdout } = succeeded(await salt("-b", "2", "--async", "m*", "cmd.run", gate.command));
    await gate.untilStarted(2);
    return stdout.trim().slice(-20);
  };

  beforeAll(async () => {
    await tree.start();
    await stock.start();
  });

  const seen = ({ stdout, code }: Outcome) => ({ code, stdout: stdout.replaceAll(/\d{20}/g, "JID") });
  // biome-ignore format: a table
  test.each([
    [["-v", "--summary", "m1", "cmd.run", "echo no; exit 3"]],
    [["--show-jid", "m1", "test.echo,cmd.run", "[1, 2]", ",", "exit 0"]],
    [["--static", "-L", "m1,m3,stock", "test.ping"]],
    [["--preview-target", "m1"]],
    [["-d", "stock", "test.ping"]],
  ])("%j prints the same, and exits alike", async (args) => {
    const [ours, theirs] = await Promise.all([top.exec(args), salt(...args)]);
    expect(seen(ours)).toEqual(seen(theirs));
  });

  test("a stock minion takes its turn in a batch, with the job's metadata and executors", async () => {
    const flags = ["-b", "1", "--metadata", "{by: me}", "--module-executors", "[direct_call]", "--out=json"];
    const outcome = await top.exec([...flags, "-L", "stock", "test.arg", "1"]);
    const kwargs = { __pub_metadata: { by: "me" }, __pub_module_executors: ["direct_call"] };
    expect(printedJson(outcome)).toMatchObject({ stock: { args: [1], kwargs } });
  });

  test("the master finishes the batch that salt --async leaves to it, across a kill, and salt-run sees it", async () => {
    const gate = new Turnstile();
    const jid = await startAsync(gate);
    gate.release(gate.started[0] ?? "");
    await gate.untilStarted(3);
    await until("salt-run to see the third", async () => {
      return Bun.deepMatch([{ jid, tgt: "m*", total: 4, completed: 1, active: 2 }], await saltRun("batch.list_active"));
    });
    await killHard(top);
    await top.start();
    gate.releaseAll();

    await untilStored(top, jid, BRINE_MINIONS);
    expect(gate.started.sort()).toEqual(BRINE_MINIONS);
    expect(gate.mostAtOnce).toBe(2);
    await until("salt-run to see the end", async () => (await saltRun("batch.list_active")).length === 0);
    const [theirs, ours] = [await saltRun("batch.status", jid), await top.runner(["--out=json", "batch.status", jid])];
    expect(theirs).toMatchObject({ completed: 4, active: 0, pending: 0, failed: 0, halted: false });
    expect(JSON.parse(ours.stdout)).toEqual({ ...theirs, driver: "master", age_seconds: expect.any(Number) });
  });

  test("salt-run batch.stop stops it", async () => {
    const gate = new Turnstile();
    const jid = await startAsync(gate);
    expect(await saltRun("batch.stop", jid)).toBe(true);
    await until("the batch to halt", async () => (await top.runner(["batch.list_active"])).stdout.trim() === "");
    gate.releaseAll();
    await until("the two to finish", async () => (await saltRun("batch.status", jid)).completed === 2);
    expect(await saltRun("batch.status", jid)).toMatchObject({ pending: 2, halted: true, halted_reason: "stop" });
    expect(gate.started).toHaveLength(2);
  });
});
