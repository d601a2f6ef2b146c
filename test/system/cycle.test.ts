import { beforeAll, expect, test } from "bun:test";
import { addressOf, brineMaster, brineMinion, brineRelay, startBelow, untilPeers } from "../support/brine-hosts.ts";
import { publish, untilOutboxesEmpty, untilStored } from "../support/control.ts";
import { EventWriter, watchBus } from "../support/event-writer.ts";
import { untilLogged } from "../support/logged.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("three relays in a cycle", () => {
  const a = brineRelay("a", brineMaster(), { order_masters: true });
  const b = brineRelay("b", a);
  const c = brineRelay("c", b);
  const relays = [a, b, c];

  beforeAll(async () => {
    a.configure("master", { syndic_master: addressOf(c) });
    await Promise.all(relays.map((relay) => relay.launch()));
    for (const relay of relays) await untilPeers(relay, 1);
  });

  test("each names the cycle, with no event or job from outside", async () => {
    const warnings = await Promise.all(relays.map((relay) => untilLogged(relay, "the relays form a cycle")));
    expect(warnings.map(({ cycle }) => cycle)).toEqual(["a -> c -> b -> a", "b -> a -> c -> b", "c -> b -> a -> c"]);
  });

  test("an event goes round once", async () => {
    using bus = await watchBus(b);
    using writer = await EventWriter.connect(a);
    writer.fire("round");
    await bus.waitFor("round");
    for (const relay of [...relays, ...relays]) await untilOutboxesEmpty(relay);
    writer.fire("the/end");
    await bus.waitFor("the/end");
    expect(bus.tagged("round")).toHaveLength(1);
  });

  test("a job runs once, and its return comes to rest", async () => {
    await startBelow(c, brineMinion("minion", c));
    const probe = new Probe();
    const jid = await publish(a, "*", "cmd.run", [probe.command]);
    expect(await untilStored(a, jid, ["minion"])).toEqual({ minion: "done" });
    for (const relay of [...relays, ...relays]) await untilOutboxesEmpty(relay);
    expect(probe.runs).toHaveLength(1);
  });
});
