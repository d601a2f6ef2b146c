// In Salt, one sign-in that times out ends a TCP minion's reconnecting, and newer ones come back but get no jobs.
import { expect, test } from "bun:test";
import { CuttableLink } from "../../bench/proxy.ts";
import {
  addressOf,
  brineMaster,
  brineMinion,
  brineRelay,
  brineTop,
  killHard,
  QUICK_HEARTBEAT,
  startBelow,
} from "../support/brine-hosts.ts";
import { call, publish, untilStatus, untilStored, untilWarned } from "../support/control.ts";
import { untilAnswering } from "../support/jobs.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { RawServer } from "../support/raw-socket.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const brine = QUICK_HEARTBEAT;
const ANSWERED = { direct: true, below: true };

/** A minion and a relay reach the top through a link that can be broken, and another minion is below the relay. */
async function startTree() {
  const top = await brineTop({ brine }).start();
  const link = new CuttableLink(top);
  const relay = brineRelay("relay", top, { brine, syndic_master: addressOf(link) });
  const direct = brineMinion("direct", top, { brine, master: addressOf(link) });
  await startBelow(top, relay, direct);
  await startBelow(relay, brineMinion("below", relay));
  const ping = () => call(top, ["direct", "below"], "test.ping");
  return { top, link, relay, direct, ping, [Symbol.dispose]: () => link.cut() };
}

// The tests spend their time waiting for timeouts, so they do that together.
describeDaemons("Brine uplinks come back to a master", () => {
  test.concurrent("that was gone for many tries", async () => {
    using tree = await startTree();
    await killHard(tree.top);
    await untilWarned(tree.relay, "cannot join a master", 5);
    await tree.top.start();
    expect(await tree.ping()).toEqual(ANSWERED);
  });

  test.concurrent("that was frozen", async () => {
    using tree = await startTree();
    tree.top.kill("SIGSTOP");
    for (const host of [tree.relay, tree.direct]) {
      expect((await untilLogged(host, "lost the link")).cause).toBe("nothing came for 4 heartbeats");
    }
    tree.top.kill("SIGCONT");
    expect(await tree.ping()).toEqual(ANSWERED);
  });

  test.concurrent("whose packets vanished while it rebooted, and bring what they finished meanwhile", async () => {
    using tree = await startTree();
    const probe = new Probe();
    const jid = await publish(tree.top, "*", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted(2);
    tree.link.freeze();
    probe.release();
    await killHard(tree.top);
    for (const host of [tree.relay, tree.direct]) await untilLogged(host, "lost the link");
    await tree.top.start();
    tree.link.heal();
    expect(await untilStored(tree.top, jid, ["direct", "below"])).toEqual({ direct: "done", below: "done" });
    expect(probe.runs).toHaveLength(2);
  });

  for (const transport of ["zeromq", "tcp"] as const) {
    test.concurrent(`whose port accepted a sign-in and never spoke or closed, over ${transport}`, async () => {
      const master = new MasterHost({ software: "brine", transport });
      using silent = new RawServer(undefined, master.retPort);
      const minion = await brineMinion("minion", master).launch();
      await until("the minion to speak", () => silent.accepted[0]?.received.length);
      silent.stopListening();
      await master.start();
      await untilLogged(minion, "uplink connected");
      expect(await call(master, ["minion"], "test.ping")).toEqual({ minion: true });
    });
  }
});

await describeWithSalt("with stock Salt on TCP", ["3008.4"], () => {
  // A 3006 minion whose connection closes during a sign-in may never read another reply, whatever its master does.
  test.concurrent("minions get jobs again after a sign-in timed out while their master was away", async () => {
    const master = await brineMaster().start();
    const settings = { auth_timeout: 2 };
    const minions = ["minion-a", "minion-b"].map(
      (id) => new MinionHost({ id, software: "3008.4", master, transport: "tcp", settings }),
    );
    await Promise.all(minions.map((minion) => minion.start()));
    await untilAnswering(master, minions);

    await killHard(master);
    {
      using _publishes = new RawServer(undefined, master.publishPort);
      using requests = new RawServer(undefined, master.retPort);
      const heard = (): string => requests.accepted.map(({ received }) => received.toString()).join();
      for (const { id } of minions) await until(`a sign-in of ${id} to time out`, () => heard().split(id).length > 2);
    }
    await master.start();
    await untilAnswering(master, minions);
    const ids = minions.map(({ id }) => id);
    expect(Object.values(await call(master, ids, "test.echo", ["back"]))).toEqual(["back", "back"]);
  });

  test.concurrent("a Brine relay leaves a frozen top, and comes back to it", async () => {
    const top = await new MasterHost({
      software: "3008.4",
      transport: "tcp",
      settings: { order_masters: true },
    }).start();
    const relay = await brineRelay("relay", top, { brine: { heartbeat_seconds: 1 } }).start();
    const minion = await brineMinion("minion", relay).start();
    top.kill("SIGSTOP");
    await untilStatus(relay, "a lost uplink", ({ uplinks }) => uplinks[0]?.state === "connecting");
    const jid = await publish(relay, "minion", "test.echo", ["meanwhile"]);
    await untilStored(relay, jid, ["minion"]);

    using bus = await top.events();
    top.kill("SIGCONT");
    expect((await bus.waitFor(`salt/job/${jid}/ret/minion`)).data.return).toBe("meanwhile");
    await untilAnswering(top, [minion]);
  });
});
