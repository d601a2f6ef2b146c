import { afterAll, beforeAll, expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { addressOf, brineMinion, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { call, publish, statusOf, untilOutboxesEmpty, untilStored } from "../support/control.ts";
import { EventWriter, watchBus } from "../support/event-writer.ts";
import { MuffledLink } from "../support/muffled-link.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("across kill -9", () => {
  const top = brineTop();
  const upper = new MuffledLink(top.retPort);
  const relay = brineRelay("relay", top, { syndic_master: addressOf(upper) });
  const lower = new MuffledLink(relay.retPort);
  const minion = brineMinion("minion", relay, { master: addressOf(lower) });

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, minion);
  });
  afterAll(() => {
    for (const link of [upper, lower]) link.close();
  });

  test("a return and an event whose acknowledgement was lost are sent again, and not announced again", async () => {
    const probe = new Probe();
    const jid = await publish(top, "minion", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    await untilOutboxesEmpty(relay);
    using before = await watchBus(top);
    using writer = await EventWriter.connect(relay);
    upper.muffle("down");
    writer.fire("once");
    probe.release();
    for (const tag of ["once", `salt/job/${jid}/ret/minion`]) await before.waitFor(tag);
    expect((await statusOf(relay)).outboxes[addressOf(upper)]).toMatchObject({ events: 1, returns: 1 });

    await killHard(relay);
    await killHard(top);
    using after = await watchBus(await top.start());
    await relay.start();
    await untilOutboxesEmpty(relay);
    await after.waitFor(`salt/job/${await publish(top, "minion", "test.ping")}/ret/minion`);
    expect(after.tagged(new RegExp(`once$|${jid}`))).toEqual([]);
  });

  test("a job that a minion had started, and its master never heard so, is not started again", async () => {
    const probe = new Probe();
    lower.muffle("up");
    await publish(top, "minion", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    await killHard(minion);
    await killHard(relay);
    probe.release();

    await relay.start();
    await minion.start();
    await call(top, ["minion"], "cmd.run", ["true"]);
    expect(probe.runs).toHaveLength(1);
  });

  test("a stock minion is not sent a job again, and its repeated return is stored once", async () => {
    using swarm = await Swarm.start({ port: relay.retPort, minions: 1, replySeconds: [2, 2], tries: 30 });
    const jid = await publish(top, swarm.ids, "test.echo", ["first"]);
    await untilStored(top, jid, swarm.ids);
    await killHard(relay);
    await relay.start();
    await until("the minion to subscribe", () => swarm.subscribed);

    using bus = await watchBus(relay);
    expect(await swarm.minions[0]?.send([{ cmd: "_return", jid, fun: "test.echo", return: "second" }])).toBe(true);
    await bus.waitFor(`salt/job/${await publish(top, swarm.ids, "test.ping")}/ret/swarm-0`);
    expect(bus.tagged(`salt/job/${jid}/ret/swarm-0`)).toEqual([]);
    expect(await untilStored(relay, jid, swarm.ids)).toEqual({ "swarm-0": "first" });
    expect(swarm.ledger.repeatedDeliveries).toBe(0);
  });
});
