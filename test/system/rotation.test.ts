import { beforeAll, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Channel } from "../../bench/swarm/channel.ts";
import { identityFor } from "../../bench/swarm/identities.ts";
import { Requester } from "../../bench/swarm/requester.ts";
import { Master, type Session } from "../../bench/swarm/sign-in.ts";
import { Fields } from "../../src/wire/fields.ts";
import { envelopeOfPublish } from "../../src/wire/transport.ts";
import { brineMaster, brineMinion, killHard } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { call, statusOf, untilStatus } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { untilAnswering } from "../support/jobs.ts";
import { logged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { LOOPBACK } from "../support/ports.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const IDS = ["stock", "brine"];

const endpoint = (port: number) => ({ address: { host: LOOPBACK, port }, transport: "zeromq" as const });

async function signIn(master: MasterHost, id: string): Promise<Session> {
  const requests = endpoint(master.retPort);
  return new Master(requests).signIn(new Requester(requests), id, await identityFor(0));
}

await describeWithSalt("a change of the shared key", ["3008.4"], () => {
  const master = brineMaster();
  const stock = new MinionHost({ id: "stock", software: "3008.4", master });

  async function restartWith(settings: Record<string, unknown>): Promise<void> {
    master.configure("master", settings);
    await master.restart();
    await untilAnswering(master, [stock]);
  }

  /** Runs a job that both minions must answer, and says whether the keys of an earlier sign-in still open it. */
  async function opensNextJob({ shared }: Session): Promise<boolean> {
    const { stock_subscribers } = await statusOf(master);
    const published: Buffer[] = [];
    const channel = new Channel(endpoint(master.publishPort), "SUB", (message) => {
      published.push(new Fields(envelopeOfPublish(message), "a publish").needBytes("load"));
    });
    channel.send([], Buffer.of(1));
    await untilStatus(master, "the subscription", (status) => status.stock_subscribers > stock_subscribers);
    expect(await call(master, IDS, "test.echo", ["secret"])).toEqual({ stock: "secret", brine: "secret" });
    await until("the publish", () => published.length);
    channel.close();
    await untilStatus(master, "its end", (status) => status.stock_subscribers === stock_subscribers);
    return published.some((sealed) => shared.open(sealed));
  }

  const untilStockIsBack = () => untilStatus(master, "a subscriber", (status) => status.stock_subscribers === 1);

  beforeAll(async () => {
    await master.start();
    await Promise.all([stock.start(), brineMinion("brine", master).start()]);
    await untilAnswering(master, [stock]);
  });

  const deletions = {
    "with brine key": async () => succeeded(await master.key(["-y", "-d", "leaver"])),
    "with rm, just before the job": () => rmSync(join(master.pkiDir, "minions/leaver")),
    "while the master is down": async () => {
      await master.stop();
      rmSync(join(master.pkiDir, "minions/leaver"));
      await master.start();
      await untilAnswering(master, [stock]);
    },
  };
  for (const [how, remove] of Object.entries(deletions)) {
    test(`a key deleted ${how} opens no later job, and the other minions lose none`, async () => {
      const session = await signIn(master, "leaver");
      expect(await opensNextJob(session)).toBe(true);
      await remove();
      await untilStockIsBack();
      expect(await opensNextJob(session)).toBe(false);
    });
  }

  test("nor does one that was accepted just before a crash, and deleted after it", async () => {
    // A clean stop leaves the list of keys on record, with no leaver in it.
    await restartWith({});
    const session = await signIn(master, "leaver");
    await killHard(master);
    rmSync(join(master.pkiDir, "minions/leaver"));
    await master.start();
    await untilAnswering(master, [stock]);
    expect(await opensNextJob(session)).toBe(false);
  });

  test("ping_on_rotate has the minions fetch the new key", async () => {
    await restartWith({ ping_on_rotate: true });
    await signIn(master, "leaver");
    using bus = await watchBus(master);
    rmSync(join(master.pkiDir, "minions/leaver"));

    const { data } = await bus.waitFor(/^salt\/job\/\d+\/new$/);
    expect(data).toMatchObject({ fun: "test.ping", tgt: "*" });
    for (const id of IDS) await bus.waitFor(`salt/job/${data.jid}/ret/${id}`);
    expect(bus.tagged("key")[0]?.data.rotate_aes_key).toBe(true);
  });

  test("publish_session replaces the key again and again, and no job is lost", async () => {
    await restartWith({ ping_on_rotate: false, publish_session: 3 });
    const changes = (): number => logged(master, "the shared key has changed").length;
    const session = await signIn(master, "early");
    const enough = changes() + 2;
    await until("two changes of key", async () => {
      expect(await call(master, IDS, "test.ping")).toEqual({ stock: true, brine: true });
      return changes() >= enough;
    });
    expect(await opensNextJob(session)).toBe(false);
  });
});
