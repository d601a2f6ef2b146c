import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { call, publish, statusOf, storedReturns, untilStatus, untilStored } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";

async function expectOneSetAside(relay: MasterHost): Promise<void> {
  expect((await untilLogged(relay, "set aside returns")).count).toBe(1);
  await untilStatus(relay, "one return set aside, and nothing waiting", ({ outboxes }) =>
    Object.values(outboxes).every(({ aside, bytes }) => aside === 1 && bytes === 0),
  );
}

describeDaemons("a return too large for a Brine top", () => {
  test("is set aside, reported and kept, and blocks nothing", async () => {
    const top = await brineTop({ brine: { memory: "16MiB" } }).start();
    const relay = brineRelay("relay", top);
    await startBelow(top, relay);
    using swarm = await Swarm.start({ port: relay.retPort, minions: 1 });
    const jid = await publish(top, swarm.ids, "swarm.bytes", [3_000_000]);

    await expectOneSetAside(relay);
    expect((await untilLogged(top, "refused what a Brine peer sent")).cause).toContain("brine.memory");
    expect(await call(top, swarm.ids, "test.ping")).toEqual({ "swarm-0": true });
    expect(await storedReturns(top, jid)).toEqual({});
    await relay.restart();
    expect(Object.values((await statusOf(relay)).outboxes)).toMatchObject([{ aside: 1 }]);
    expect((await untilStored(relay, jid, swarm.ids))["swarm-0"]).toHaveLength(3_000_000);
  });
});

await describeWithSalt("a return that a stock top cannot store", ["3008.4"], () => {
  test("is set aside and reported, and the rest of its batch arrives", async () => {
    const top = new MasterHost({ software: "3008.4", settings: TOP_SETTINGS });
    const relay = await brineRelay("relay", top).launch();
    using swarm = await Swarm.start({ port: relay.retPort, minions: 1 });
    const jids: string[] = [];
    for (let count = 0; count < 3; count++) jids.push(await publish(relay, swarm.ids, "test.ping"));
    for (const jid of jids) await untilStored(relay, jid, swarm.ids);
    const [first, refused, last] = jids.map((jid) => {
      const hash = createHash("sha256").update(jid).digest("hex");
      return join("jobs", hash.slice(0, 2), hash.slice(2));
    });
    // A file where the job's folder belongs.
    writeFiles(top.cacheDir, { [String(refused)]: "" });

    await top.start();
    await expectOneSetAside(relay);
    for (const folder of [first, last]) {
      expect(await Bun.file(join(top.cacheDir, `${folder}/swarm-0/return.p`)).exists()).toBe(true);
    }
  });
});
