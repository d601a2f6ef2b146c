/** One outage of one link. It runs in a network namespace of its own, and prints its result as JSON. */

import { messageOf } from "../../src/observe/message.ts";
import { logTails } from "../../test/support/daemon.ts";
import { MasterHost } from "../../test/support/master-host.ts";
import { RelayHost } from "../../test/support/relay-host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { startSwarm } from "../hosts.ts";
import { FAR_ADDRESS, PrivateNetwork } from "./namespace.ts";

const PING_GAP_MS = 250;
const GIVE_UP_MS = 120_000;
const MINIONS = "swarm-*";

export interface Trial {
  top: Software;
  transport: Transport;
  outageSeconds: number;
  reboot: boolean;
}

export interface TrialResult {
  /** Longer than asked for if the top was slow to start. */
  outageSeconds: number;
  backSeconds: number;
}

/** Only pings that are sent from now on count, and each may wait for the link as long as it takes. */
async function secondsUntilAnswered(top: MasterHost): Promise<number> {
  const startMs = performance.now();
  using caller = await Caller.connect(top);
  const jids: string[] = [];
  while (performance.now() - startMs < GIVE_UP_MS) {
    jids.push(await caller.publish(MINIONS, "test.ping"));
    await Bun.sleep(PING_GAP_MS);
    const times = jids.map((jid) => caller.bus.job(jid).lastAtMs).filter((atMs) => atMs > 0);
    if (times.length > 0) return (Math.min(...times) - startMs) / 1000;
  }
  throw new Error(`No ping was answered within ${GIVE_UP_MS / 1000} s of healing`);
}

async function runTrial(network: PrivateNetwork, trial: Trial): Promise<TrialResult> {
  // Every address here is the namespace's own loopback.
  const settings = { order_masters: true, interface: "0.0.0.0" };
  const top = await new MasterHost({ id: "top", software: trial.top, transport: trial.transport, settings }).start();
  const relay = await new RelayHost({
    master: top,
    software: "brine",
    settings: { syndic_master: FAR_ADDRESS },
    // Back to the default, from the one that tests use.
    minionSettings: { acceptance_wait_time: undefined },
  }).start();
  using _minion = await startSwarm(relay, { minions: 1 });
  using caller = await Caller.connect(top);
  await caller.warmUp(MINIONS, 1);

  await network.dropPackets();
  const startMs = performance.now();
  // Unacknowledged bytes put the top's side into TCP's back-off.
  const unheard = await caller.publish(MINIONS, "test.ping");
  if (await caller.bus.answered(unheard, 1, 1000)) throw new Error("A ping got through the outage");
  if (trial.reboot) {
    await network.rebootFarEnd(() => {
      top.kill("SIGKILL");
      return top.stop();
    });
    await top.start();
  }
  await Bun.sleep(Math.max(0, startMs + 1000 * trial.outageSeconds - performance.now()));
  const outageSeconds = (performance.now() - startMs) / 1000;
  await network.heal();
  return { outageSeconds, backSeconds: await secondsUntilAnswered(top) };
}

try {
  const [parentNamespace, trial = ""] = process.argv.slice(2);
  const network = await PrivateNetwork.claim(parentNamespace);
  console.log(JSON.stringify(await runTrial(network, JSON.parse(trial))));
  process.exit(0);
} catch (error) {
  console.error(`${messageOf(error)}\n${logTails()}`);
  process.exit(1);
}
