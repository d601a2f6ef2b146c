import { expect, test } from "bun:test";
import { largeText } from "../../bench/large/sender.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { Budget } from "../../src/flow/budget.ts";
import { brineMaster, brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { publish, untilStored, warningCount } from "../support/control.ts";
import type { MasterHost } from "../support/master-host.ts";
import { describeDaemons } from "../support/suite.ts";

const SMALLEST = { brine: { memory: "16MiB" } };
/** Less what goes around it. */
const TEXT = largeText("any", new Budget(16 * 1024 * 1024).messageBytesMax - 2000);

const closures = (hosts: MasterHost[]) => Promise.all(hosts.map((host) => warningCount(host, "closed connections")));

describeDaemons("the largest message, at the smallest brine.memory", () => {
  test("is taken from a command, and reaches a minion", async () => {
    const master = await brineMaster(SMALLEST).start();
    await startBelow(master, brineMinion("web1", master, SMALLEST));
    const jid = await publish(master, "web1", "test.echo", [TEXT]);
    await untilStored(master, jid, ["web1"]);
    expect(await closures([master])).toEqual([0]);
  });

  test("is taken from a minion, and passes two relays", async () => {
    const top = await brineTop(SMALLEST).start();
    const middle = brineRelay("middle", top, { ...SMALLEST, order_masters: true });
    await startBelow(top, middle);
    const relay = brineRelay("relay", middle, SMALLEST);
    await startBelow(middle, relay);
    using swarm = await Swarm.start({ port: relay.retPort, minions: 1, replySeconds: [120, 120] });
    const jids = Array.from({ length: 4 }, (_, index) => String(10n ** 19n + BigInt(index)));
    for (const jid of jids) {
      expect(await swarm.minions[0]?.send([{ cmd: "_return", jid, fun: "file.read", return: TEXT }])).toBe(true);
    }
    for (const jid of jids) expect(Object.values(await untilStored(top, jid, swarm.ids))[0] === TEXT).toBe(true);
    expect(await closures([top, middle, relay])).toEqual([0, 0, 0]);
  });
});
