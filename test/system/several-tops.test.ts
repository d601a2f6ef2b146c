import { beforeAll, expect, test } from "bun:test";
import {
  addressOf,
  brineMinion,
  brineRelay,
  brineTop,
  killHard,
  shareKeyPair,
  startBelow,
  untilPeers,
} from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, publish, statusOf, storedReturns, untilOutboxesEmpty, untilStored } from "../support/control.ts";
import { EventWriter, watchBus } from "../support/event-writer.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

for (const named of [false, true]) {
  describeDaemons(`a relay under two tops, ${named ? "with" : "without"} master_id`, () => {
    const topCalled = (id: string) => brineTop({ timeout: 60, master_id: named ? id : undefined }, id);
    const [one, two] = [topCalled("one"), topCalled("two")];
    const relay = brineRelay("relay", one, { syndic_master: [one, two].map(addressOf) });

    beforeAll(async () => {
      shareKeyPair(one, two);
      await Promise.all([one.start(), two.start()]);
      await startBelow(one, relay);
      await untilPeers(two, 1);
      await startBelow(relay, brineMinion("minion", relay));
    });

    test("a return goes to the top that asked, and to no other", async () => {
      const first = await publish(one, "*", "test.echo", ["one"]);
      const second = await publish(two, "*", "test.echo", ["two"]);
      expect(await untilStored(one, first, ["minion"])).toEqual({ minion: "one" });
      expect(await untilStored(two, second, ["minion"])).toEqual({ minion: "two" });
      expect((await storedReturns(two, second))?.minion?.master_id).toBe(named ? "two" : undefined);

      await untilOutboxesEmpty(relay);
      expect(await storedReturns(one, second)).toBeUndefined();
      expect(await storedReturns(two, first)).toBeUndefined();
    });

    test("events, and jobs that begin on the relay, go to both", async () => {
      using buses = new DisposableStack();
      const readers = [buses.use(await watchBus(one)), buses.use(await watchBus(two))];
      using writer = await EventWriter.connect(relay);
      writer.fire("deploy/done", { build: 7 });
      const jid = await publish(relay, "minion", "test.ping");
      for (const bus of readers) expect((await bus.waitFor("syndic/relay/deploy/done")).data.build).toBe(7);
      for (const top of [one, two]) expect(await untilStored(top, jid, ["minion"])).toEqual({ minion: true });
    });

    test("a dead top holds up nothing, and gets what it is owed when it is back", async () => {
      const probe = new Probe();
      const jid = await publish(one, "minion", "cmd.run", [probe.heldCommand]);
      await probe.untilStarted();
      await killHard(one);
      probe.release();
      await untilStored(relay, jid, ["minion"]);

      expect(printedJson(await two.exec(["--out=json", "*", "test.ping"]))).toEqual({ minion: true });
      expect((await statusOf(relay)).outboxes[addressOf(one)]?.bytes).toBeGreaterThan(0);
      await one.start();
      expect(await untilStored(one, jid, ["minion"])).toEqual({ minion: "done" });
      expect(await call(one, ["minion"], "test.ping")).toEqual({ minion: true });
    });
  });
}
