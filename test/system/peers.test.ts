import { beforeAll, expect, test } from "bun:test";
import { AskingMinion } from "../support/asking-minion.ts";
import { brineMaster, brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { Probe } from "../support/probe.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { untilMapped } from "../support/tree.ts";
import { until } from "../support/until.ts";

interface Published {
  jid: string;
  minions: string[];
}

const job = (tgt: unknown, fun: string, arg: unknown[] = [], more = {}) => ({
  cmd: "minion_pub",
  tgt,
  fun,
  arg,
  ret: "",
  tmo: 60,
  ...more,
});

describeDaemons("peers in a tree", () => {
  const peer = {
    boss: ["test.echo", "publish.*", { "low*": [{ "cmd.run": { args: ["echo "] } }] }],
    held: ["cmd.run"],
  };
  const top = brineTop({ peer, nodegroups: { all: "L@high,low" }, peer_run: { boss: ["manage.up", "cache.nothing"] } });
  const relay = brineRelay("relay", top, { peer });
  let boss: AskingMinion;
  let other: AskingMinion;

  const returnsOf = (minion: AskingMinion, { jid, minions }: Published) =>
    until(`the returns of ${jid}`, async () => {
      const returns = (await minion.ask({ cmd: "pub_ret", jid })) as object;
      return minions.every((id) => id in returns) && returns;
    });

  beforeAll(async () => {
    await top.start();
    await startBelow(top, relay, brineMinion("high", top));
    await startBelow(relay, brineMinion("low", relay));
    await untilMapped(top, "high up", "relay/low up");
    [boss, other] = await Promise.all([AskingMinion.signIn(top, "boss"), AskingMinion.signIn(top, "other")]);
  });

  test("a job reaches the minions below a relay, and only its publisher reads the returns", async () => {
    const published = (await boss.ask(job("all", "test.echo", ["hi"], { tgt_type: "nodegroup" }))) as Published;
    expect(published.minions.toSorted()).toEqual(["high", "low"]);
    expect(await returnsOf(boss, published)).toEqual({ high: { ret: "hi" }, low: { ret: "hi" } });
    const namesake = await AskingMinion.signIn(relay, "boss");
    for (const minion of [other, namesake])
      expect(await minion.ask({ cmd: "pub_ret", jid: published.jid })).toEqual({});

    const fromBelow = (await namesake.ask(job("low", "test.echo", ["up"]))) as Published;
    await until("the job to reach the top", async () =>
      (await top.runner(["jobs.lookup_jid", fromBelow.jid])).stdout.includes("up"),
    );
    expect(await returnsOf(namesake, fromBelow)).toEqual({ low: { ret: "up" } });
    expect(await boss.ask({ cmd: "pub_ret", jid: fromBelow.jid })).toEqual({});
  });

  test("no peer reads an operator's job", async () => {
    const jid = (await top.exec(["--async", "high", "test.ping"])).stdout.match(/\d{20}/)?.[0] as string;
    await until(
      "its return",
      async () => "high" in printedJson(await top.runner(["jobs.lookup_jid", jid, "--out=json"])),
    );
    for (const asked of [jid, `../${jid}`]) expect(await boss.ask({ cmd: "pub_ret", jid: asked })).toEqual({});
  });

  test("rules hold for targets and arguments", async () => {
    const published = (await boss.ask(job("low", "cmd.run", ["echo ok"]))) as Published;
    expect(await returnsOf(boss, published)).toEqual({ low: { ret: "ok" } });
    const refused = [
      job("low", "cmd.run", ["id"]),
      job("*h", "cmd.run", ["echo ok"]),
      job("low", "publish.publish"),
      job("low", "test.echo,cmd.run", ["a", "id"]),
      job("role:w*", "test.echo", ["a"], { tgt_type: "pillar" }),
      job("and", "test.echo", ["a"], { tgt_type: "compound" }),
      job("low", "test.echo", ["a".repeat(70_000)]),
      { cmd: "minion_pub" },
    ];
    for (const load of refused) expect(await boss.ask(load)).toEqual({});
    expect(await other.ask(job("low", "test.echo", ["a"]))).toEqual({});
  });

  test("minion_publish answers with the returns", async () => {
    expect(await boss.ask({ ...job("low", "test.echo", ["text=hi"]), cmd: "minion_publish" })).toEqual({ low: "hi" });
  });

  test("runners follow peer_run", async () => {
    const run = (fun: string) => ({ cmd: "minion_runner", fun, arg: ["tgt=low"] });
    expect(await boss.ask(run("manage.up"))).toEqual(["low"]);
    expect(await boss.ask(run("cache.nothing"))).toContain("needs Salt");
    expect(await boss.ask(run("cache.pillar"))).toEqual({});
    expect(await other.ask(run("manage.up"))).toEqual({});
  });

  test("a restart in place does not publish a job again", async () => {
    const probe = new Probe();
    const held = await AskingMinion.signIn(top, "held");
    const asking = held.ask({ ...job("high", "cmd.run", [probe.heldCommand], { tmo: 200 }), cmd: "minion_publish" });
    await probe.untilStarted();
    await top.restartInPlace();
    probe.release();
    expect(await asking).toContain("was restarted");
    expect(probe.runs).toHaveLength(1);
  });
});

describeDaemons("peers of one master", () => {
  const master = brineMaster({ peer: { ".*": ["test.ping"] } });

  test("a pattern for pillar must match no more than its plain text", async () => {
    writeFiles(master.pillarRoot, { "top.sls": "#!yaml\nbase: {a: [role]}", "role.sls": "#!yaml\nrole: web" });
    await master.start();
    const minion = await AskingMinion.signIn(master, "a");
    await minion.showGrains({ id: "a" });
    const ask = (tgt: string, tgt_type: string) => minion.ask(job(tgt, "test.ping", [], { tgt_type }));
    expect(await ask("role:web", "pillar_pcre")).toMatchObject({ minions: ["a"] });
    expect(await ask("nobody", "glob")).toEqual({ jid: 0, minions: [] });
    expect(await ask("role:w", "pillar_pcre")).toEqual({});
    expect(await ask("I@role:w*", "compound")).toEqual({});
    // The minion would judge what Brine cannot.
    expect(await ask("I@role:w* or R@%cluster", "compound")).toEqual({});
  });

  test.each([false, true])("allow_minion_key_revoke: %p", async (allow_minion_key_revoke) => {
    master.configure("master", { allow_minion_key_revoke });
    await master.restart();
    const minion = await AskingMinion.signIn(master, "leaving");
    expect(await minion.ask({ cmd: "revoke_auth" })).toEqual(allow_minion_key_revoke || {});
    expect(master.keysIn("minions")).toEqual(allow_minion_key_revoke ? ["a"] : ["a", "leaving"]);
  });
});
