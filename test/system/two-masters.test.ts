// In Salt, a minion with two active masters can send a return to the one that did not ask.
import { beforeAll, expect, test } from "bun:test";
import { addressOf, brineMaster, brineMinion, killHard, shareKeyPair, untilPeers } from "../support/brine-hosts.ts";
import { call, publish, storedReturns, untilStored } from "../support/control.ts";
import { untilAnswering } from "../support/jobs.ts";
import { logged, untilLogged } from "../support/logged.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { describeWithSalt } from "../support/suite.ts";

await describeWithSalt("minions with two active masters", ["3008.4"], () => {
  const [one, two] = [brineMaster({}, "one"), brineMaster({}, "two")];
  // A stock minion tells its masters apart by host name alone.
  const both = { master: [addressOf(one), `localhost:${two.retPort}`] };
  const stock = new MinionHost({
    id: "stock",
    software: "3008.4",
    master: one,
    settings: { ...both, publish_port: undefined },
  });

  beforeAll(async () => {
    shareKeyPair(one, two);
    await Promise.all([one.start(), two.start()]);
    await Promise.all([brineMinion("brine", one, both).start(), stock.start()]);
    for (const master of [one, two]) await Promise.all([untilPeers(master, 1), untilAnswering(master, [stock])]);
  });

  test("each of two overlapping jobs returns to the master that asked, and to no other", async () => {
    const ids = ["brine", "stock"];
    const probe = new Probe();
    const first = await publish(one, ids, "cmd.run", [`${probe.heldCommand} one`]);
    const second = await publish(two, ids, "cmd.run", [`${probe.heldCommand} two`]);
    await probe.untilStarted(4);
    probe.release();

    expect(await untilStored(one, first, ids)).toEqual({ brine: "done one", stock: "done one" });
    expect(await untilStored(two, second, ids)).toEqual({ brine: "done two", stock: "done two" });
    for (const master of [one, two]) await call(master, ids, "test.ping");
    expect(await storedReturns(one, second)).toBeUndefined();
    expect(await storedReturns(two, first)).toBeUndefined();
    await stock.stop(0);
  });

  test("a return waits for a master that is down, while the other is served", async () => {
    const probe = new Probe();
    const jid = await publish(one, "brine", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    await killHard(one);
    probe.release();
    expect(await call(two, ["brine"], "test.echo", ["meanwhile"])).toEqual({ brine: "meanwhile" });

    await one.start();
    expect(await untilStored(one, jid, ["brine"])).toEqual({ brine: "done" });
    expect(await storedReturns(two, jid)).toBeUndefined();
  });

  test("a master with another key is refused, and the message names the pinned file", async () => {
    const stranger = await brineMaster({}, "stranger").start();
    const minion = await brineMinion("pinned", one).start();
    minion.configure("minion", { master: [one, stranger].map(addressOf) });
    await minion.restart();

    expect((await untilLogged(minion, "cannot join a master")).cause).toContain("minion_master.pub");
    expect(await call(one, ["pinned"], "test.ping")).toEqual({ pinned: true });
    expect(logged(minion, "uplink connected").map(({ master }) => master)).toEqual([addressOf(one)]);
  });
});
