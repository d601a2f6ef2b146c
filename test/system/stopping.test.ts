// In Salt, stopping a busy master leaves orphans.
import { beforeAll, expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { publish, storedReturns, untilStored } from "../support/control.ts";
import type { Host } from "../support/host.ts";
import { errorsOf, logged } from "../support/logged.ts";
import { isListening } from "../support/ports.ts";
import { Probe } from "../support/probe.ts";
import { descendantsOf, stillAlive } from "../support/process-table.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

async function expectCleanStop(host: Host): Promise<void> {
  expect(await host.daemon.stop(60_000)).toBe(0);
  expect(logged(host, "stopped").at(-1)?.msg).toBe("stopped");
  expect(errorsOf(host)).toEqual([]);
}

describeDaemons("SIGTERM", () => {
  const top = brineTop();
  const relay = brineRelay("relay", top);
  const minion = brineMinion("minion", relay);

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, minion);
  });

  test("a minion ends its running job with all its children, and the job is reported as failed", async () => {
    const probe = new Probe();
    const jid = await publish(top, "minion", "cmd.run", [`sleep 600 & sleep 600 & ${probe.heldCommand}`]);
    await probe.untilStarted();
    const children = await descendantsOf(minion.pid);
    expect(children.length).toBeGreaterThanOrEqual(3);

    await expectCleanStop(minion);
    await until("the job's processes to end", async () => (await stillAlive(children)).length === 0);
    await minion.start();
    await untilStored(top, jid, ["minion"]);
    expect((await storedReturns(top, jid))?.minion?.retcode).not.toBe(0);
    expect(probe.runs).toHaveLength(1);
  });

  for (const host of [relay, top]) {
    test(`the ${host.id} stops amid a flood and stalled readers, and keeps every return it acknowledged`, async () => {
      using swarm = await Swarm.start({ port: host.retPort, minions: 40, prefix: `of-${host.id}` });
      using stalled = await RawSocket.connect(host.eventSocket);
      stalled.pipe.pause();
      const jid = await publish(host, swarm.ids, "swarm.hold");
      await until("the job to arrive", () => swarm.ledger.deliveries(jid).size === swarm.ids.length);
      void swarm.flood({ count: 4000, bytes: 1000, batch: 10 });
      await until("the flood to begin", () => swarm.ledger.counts.eventsAcknowledged > 500);
      swarm.release();
      await until("a first return", () => swarm.ledger.acknowledged(jid).length);

      expect(await descendantsOf(host.pid)).toEqual([]);
      await expectCleanStop(host);
      swarm.stop();
      for (const place of [host.retPort, host.publishPort, host.eventSocket]) {
        expect(await isListening(place)).toBe(false);
      }
      await host.start();
      await untilStored(top, jid, swarm.ledger.acknowledged(jid));
    });
  }
});
