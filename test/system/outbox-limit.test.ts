import { expect, test } from "bun:test";
import { CuttableLink } from "../../bench/proxy.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { addressOf, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import {
  call,
  publish,
  statusOf,
  storedReturns,
  untilOutboxesEmpty,
  untilStored,
  untilWarned,
  warningCount,
} from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const LIMIT = 1024 * 1024;
const EVENTS = 200;
const RETURN_BYTES = 100_000;

describeDaemons("an outbox that fills during an outage", () => {
  test("sheds events first, withholds replies last, and delivers every return afterwards", async () => {
    const top = await brineTop().start();
    using link = new CuttableLink(top);
    const relay = brineRelay("relay", top, { syndic_master: addressOf(link), brine: { outbox_limit: LIMIT } });
    await startBelow(top, relay);
    using swarm = await Swarm.start({ port: relay.retPort, minions: 12, replySeconds: [1, 1], tries: 300 });
    const jid = await publish(top, swarm.ids, "swarm.hold");
    await until("the job to arrive", () => swarm.ledger.deliveries(jid).size === swarm.ids.length);
    await untilOutboxesEmpty(relay);
    const owedBytes = async () => Number((await statusOf(relay)).outboxes[addressOf(link)]?.bytes);
    link.cut();

    for (let n = 0; n < EVENTS; n += 20) {
      const events = Array(20).fill({ tag: "noise", data: { filler: "x".repeat(5000) } });
      await swarm.minions[0]?.fire(...events);
    }
    const shed = await warningCount(relay, "shed events");
    expect(shed).toBeGreaterThan(0);
    expect(await owedBytes()).toBeWithin(0.5 * LIMIT, 0.51 * LIMIT);
    await untilWarned(relay, "an outbox is filling up");

    const body = { cmd: "_return", jid, fun: "swarm.hold", return: "x".repeat(RETURN_BYTES) };
    const replies = Promise.all(swarm.minions.map((minion) => minion.send([body])));
    await untilWarned(relay, "stopped acknowledging returns");
    expect(await owedBytes()).toBeWithin(LIMIT, LIMIT + 1.1 * RETURN_BYTES);
    expect(swarm.unanswered).toBeGreaterThan(0);

    using local = await Swarm.start({ port: relay.retPort, minions: 1, prefix: "local" });
    const localJid = await publish(relay, local.ids, "test.ping");
    await untilStored(relay, localJid, local.ids);
    await untilWarned(relay, "kept local jobs");

    using bus = await watchBus(top);
    link.heal();
    expect(await replies).not.toContain(false);
    await untilStored(top, jid, swarm.ids);
    await until("the events that were kept", () => bus.tagged("noise").length >= EVENTS - shed);
    await untilOutboxesEmpty(relay);
    expect(await call(top, local.ids, "test.ping")).toEqual({ "local-0": true });
    expect(await storedReturns(top, localJid)).toBeUndefined();
  });
});
