import { beforeAll, expect, test } from "bun:test";
import { Channel } from "../../bench/swarm/channel.ts";
import { ALGORITHMS, clearEnvelope, newNonce } from "../../bench/swarm/envelopes.ts";
import { identityFor } from "../../bench/swarm/identities.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { requestRoute } from "../../src/wire/transport.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { call, publish, untilStatus } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { LOOPBACK } from "../support/ports.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const STORM = { connections: 100, each: 60 };
const SIGN_INS = STORM.connections * STORM.each;

describeDaemons("a storm of sign-ins", () => {
  // A long key makes each sign-in slow, as a larger fleet would.
  const master = brineMaster({ keysize: 4096 });

  async function startStorm(): Promise<Disposable> {
    const { keys } = await identityFor(0);
    const endpoint = { address: { host: LOOPBACK, port: master.retPort }, transport: "tcp" as const };
    const channels = Array.from({ length: STORM.connections }, () => new Channel(endpoint, "REQ", () => {}));
    for (const [index, channel] of channels.entries()) {
      const load = pack({ cmd: "_auth", id: `storm-${index}`, nonce: newNonce(), pub: keys.public.pem, ...ALGORITHMS });
      for (let n = 0; n < STORM.each; n++) channel.send(requestRoute("tcp", String(n)), clearEnvelope(load));
    }
    await untilStatus(master, "a long queue", ({ queues }) => Number(queues["sign-ins"]?.bytes) > 800 * SIGN_INS);
    return { [Symbol.dispose]: () => channels.map((channel) => channel.close()) };
  }

  const untilCalm = () => untilStatus(master, "no sign-ins", ({ queues }) => queues["sign-ins"]?.bytes === 0);

  beforeAll(() => master.start());

  test("is overtaken by a job and its returns", async () => {
    using swarm = await Swarm.start({ port: master.retPort, minions: 20 });
    // A master that has just started would hold its first job until the storm's minions had subscribed.
    await call(master, swarm.ids, "test.ping");
    using bus = await watchBus(master);
    using _storm = await startStorm();
    const jid = await publish(master, swarm.ids, "test.ping");
    await until("every return", () => swarm.ledger.acknowledged(jid).length === swarm.ids.length);
    for (const id of swarm.ids) await bus.waitFor(`salt/job/${jid}/ret/${id}`);
    expect(bus.tagged("salt/auth").length).toBeLessThan(SIGN_INS / 2);
  });

  test("costs nothing more once its connections have gone", async () => {
    await untilCalm();
    using bus = await watchBus(master);
    (await startStorm())[Symbol.dispose]();
    await untilCalm();
    using _late = await Swarm.start({ port: master.retPort, minions: 1, prefix: "late" });
    await bus.waitFor("salt/minion/late-0/start");
    expect(bus.tagged("salt/auth").length).toBeLessThan(SIGN_INS / 2);
  });
});
