import { beforeAll, expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { publish, untilStored } from "../support/control.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("brine run", () => {
  const top = brineTop();
  const relay = brineRelay("relay", top, { brine: { memory: "64MiB", store_limit: "8GiB" } });

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, brineMinion("minion", relay));
  });

  test("jobs.lookup_jid prints a job's returns, at the top and on the relay", async () => {
    const jid = await publish(top, "*", "test.echo", ["hello"]);
    await untilStored(top, jid, ["minion"]);
    expect(await top.runner(["jobs.lookup_jid", jid])).toMatchObject({ code: 0, stdout: "minion:\n    hello\n" });
    expect(printedJson(await relay.runner(["jobs.lookup_jid", `jid=${jid}`, "--out=json"]))).toEqual({
      minion: "hello",
    });
  });

  test("jobs.lookup_jid prints all of a job that takes several pages", async () => {
    using swarm = await Swarm.start({ port: top.retPort, minions: 12 });
    const jid = await publish(top, swarm.ids, "swarm.bytes", [300_000]);
    await untilStored(top, jid, swarm.ids);
    const printed = printedJson<string>(await top.runner(["jobs.lookup_jid", jid, "--out=json"]));
    expect(swarm.ids.map((id) => printed[id]?.length)).toEqual(swarm.ids.map(() => 300_000));
  });

  test("brine.status shows peers, uplinks, the store, and queues that add up to the budget", async () => {
    const status = printedJson(await relay.runner(["brine.status", "--out=json"]));
    expect(status).toMatchObject({
      accepted_keys: 1,
      brine_peers: 1,
      uplinks: [{ master: "127.0.0.1", state: "brine" }],
      store: { limit: 8 * 2 ** 30 },
      outboxes: { "127.0.0.1": { aside: 0 } },
      open_files: { count: expect.any(Number), limit: expect.any(Number) },
      event_loop_lag: { samples_within_ms: { 10: expect.any(Number) } },
    });
    const queues = Object.values(status.queues as Record<string, { limit: number }>);
    expect(queues.reduce((sum, { limit }) => sum + limit, 0) / 2 ** 20).toBeCloseTo(64);
  });

  test("-d lists runners with their arguments", async () => {
    expect((await top.runner(["-d", "cache.g"])).stdout).toStartWith("cache.grains [tgt] [tgt_type]\n");
  });

  // biome-ignore format: a table
  const failures: [what: string, args: string[], code: number, text: string][] = [
    ["an unknown jid", ["jobs.lookup_jid", "20200101000000000000"], 1, "there is no job"],
    ["a missing jid", ["jobs.lookup_jid"], 64, "takes JID"],
    ["a misspelt runner", ["manage.stats"], 64, "did you mean manage.status?"],
    ["an unknown argument", ["manage.up", "tgt_typ=list"], 64, "did you mean tgt_type?"],
    ["a malformed target", ["manage.up", "G@os:Debian and", "compound"], 1, "and"],
    ["a malformed target for grains", ["cache.grains", "web(", "pcre"], 1, "web("],
    ["an unknown runner", ["no.such"], 64, "jobs.lookup_jid"],
  ];
  for (const [what, args, code, text] of failures) {
    test(`${what} exits with ${code}`, async () => {
      expect(await top.runner(args)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(text) });
    });
  }
});
