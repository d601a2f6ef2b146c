// In Salt, every sign-in below a syndic floods the top, and returns queue behind the flood.
import { expect, test } from "bun:test";
import { CuttableLink } from "../../bench/proxy.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { addressOf, brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { publish, untilStatus, untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { Probe } from "../support/probe.ts";
import { RelayHost } from "../support/relay-host.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

for (const software of ["brine", "3008.4"] as const) {
  await describeWithSalt(`below a ${software} relay`, [software], () => {
    test("sign-ins and cache refreshes stay local, and other events reach the top", async () => {
      const top = await brineTop().start();
      const relay = await new RelayHost({ software, master: top }).start();
      using above = await watchBus(top);
      using below = await relay.events();
      using swarm = await Swarm.start({ port: relay.retPort, minions: 10 });
      for (const minion of swarm.minions) {
        await minion.fire({ tag: `minion/refresh/${minion.id}`, data: {} });
        await minion.fire({ tag: `app/ready/${minion.id}`, data: {} });
      }

      for (const id of swarm.ids) {
        for (const tag of [`app/ready/${id}`, `salt/minion/${id}/start`]) await above.waitFor(tag);
        await until(`the relay to tell of ${id}`, () => below.tagged("salt/auth").some(({ data }) => data.id === id));
      }
      expect(above.tagged(/salt\/auth$/).filter(({ data }) => data.id !== relay.id)).toEqual([]);
      expect(above.tagged(/minion\/refresh\/|minion_start$/)).toEqual([]);
      await relay.stop(0);
    });
  });
}

describeDaemons("after an outage", () => {
  test("a return overtakes the events that were queued before it", async () => {
    const events = 6000;
    const top = await brineTop().start();
    using link = new CuttableLink(top);
    const relay = brineRelay("relay", top, { syndic_master: addressOf(link) });
    await startBelow(top, relay);
    await startBelow(relay, brineMinion("minion", relay));
    using swarm = await Swarm.start({ port: relay.retPort, minions: 2 });
    const probe = new Probe();
    const jid = await publish(top, "minion", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();

    link.cut();
    await swarm.flood({ count: events, bytes: 2000, batch: 100 });
    await untilStatus(relay, "the flood", ({ outboxes }) => Number(outboxes[addressOf(link)]?.events) >= events);
    probe.release();
    await untilStored(relay, jid, ["minion"]);
    using bus = await watchBus(top);
    link.heal();

    const returned = await bus.waitFor(`salt/job/${jid}/ret/minion`);
    const flood = () => bus.tagged(/^swarm\/event\//);
    await until("the whole flood", () => flood().length === events);
    expect(flood().filter(({ atMs }) => atMs < returned.atMs).length).toBeLessThan(events / 2);
  });
});
