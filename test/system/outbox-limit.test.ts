import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { CuttableLink } from "../../bench/proxy.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { NO_ROOM } from "../../src/jobs/from-above.ts";
import { addressOf, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import {
  call,
  publish,
  statusOf,
  storedReturns,
  untilOutboxesEmpty,
  untilStatus,
  untilStored,
  untilWarned,
  warningCount,
} from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { untilLogged } from "../support/logged.ts";
import { MuffledLink } from "../support/muffled-link.ts";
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

    const body = { cmd: "_return", jid, fun: "swarm.hold", return: randomBytes(RETURN_BYTES) };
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

  test("refuses new jobs from that master when it is nearly full, and takes them again later", async () => {
    // The top hears nothing for a while, and must not take that for a dead link.
    const brine = { outbox_limit: LIMIT, heartbeat_seconds: 600 };
    const top = await brineTop({ brine }).start();
    const link = new MuffledLink(top.retPort);
    const relay = brineRelay("relay", top, { syndic_master: addressOf(link), brine });
    await startBelow(top, relay);
    using swarm = await Swarm.start({ port: relay.retPort, minions: 1 });
    link.muffle("up");
    const large = await publish(top, swarm.ids, "swarm.bytes", [Math.ceil(0.85 * LIMIT)]);
    await untilStored(relay, large, swarm.ids);

    const refused = await publish(top, swarm.ids, "test.ping");
    expect(await untilLogged(relay, "refused jobs")).toMatchObject({ jid: refused, cause: NO_ROOM });
    await killHard(relay);
    await relay.start();
    await untilStored(top, large, swarm.ids);
    await untilOutboxesEmpty(relay);
    await untilStatus(relay, "its minion", ({ stock_subscribers }) => stock_subscribers);
    expect(await call(top, swarm.ids, "test.ping")).toEqual({ "swarm-0": true });
    expect(swarm.ledger.deliveries(refused).size).toBe(0);
    link.close();
  });

  test("holds up no return that another top is waiting for", async () => {
    const [live, dead] = [await brineTop({}, "live").start(), brineTop({}, "dead")];
    const syndic_master = [live, dead].map(addressOf);
    const relay = brineRelay("relay", live, { syndic_master, brine: { outbox_limit: LIMIT } });
    await startBelow(live, relay);
    using swarm = await Swarm.start({ port: relay.retPort, minions: 40, replySeconds: [1, 1], tries: 300 });
    // A job that begins on the relay is owed to both.
    const jid = await publish(relay, swarm.ids, "swarm.bytes", [RETURN_BYTES]);

    await untilStored(live, jid, swarm.ids);
    expect((await statusOf(relay)).outboxes[addressOf(dead)]?.bytes).toBeGreaterThan(LIMIT);
    expect(await call(live, ["swarm-0"], "test.ping")).toEqual({ "swarm-0": true });
  });
});
