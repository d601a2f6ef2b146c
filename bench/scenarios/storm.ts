import type { MasterHost } from "../../test/support/master-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { Crowd } from "../crowd/crowd.ts";
import { format, listReport, spreadOf } from "../figures.ts";
import { oneOf, wholeNumber } from "../flags.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { watchLag } from "../lag.ts";
import { rotateKey } from "../rotate.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { cpuMs, memoryMiB } from "../usage.ts";

const LONE = ["lone-0"];
const PING_GAP_MS = 100;
const CALM_PINGS = 20;
const STORM_MS_MAX = 600_000;
const PROMPT_MS_MAX = 100;

interface Options {
  minions: number;
  repeats: number;
  niceness: number;
  transport: Transport;
}

/** Pings go out at a steady pace whether or not the last was answered, so a stall counts for as long as it lasts. */
async function pingLone(caller: Caller, goesOn: (sent: number) => boolean): Promise<number[]> {
  const pings: Promise<number>[] = [];
  do {
    pings.push(caller.ping(LONE, 1, STORM_MS_MAX).catch(() => Number.POSITIVE_INFINITY));
    await Bun.sleep(PING_GAP_MS);
  } while (goesOn(pings.length));
  return Promise.all(pings);
}

/** No minion can open the job that follows a change of key, so all sign in at once, and then answer it. */
async function raiseStorm(relay: MasterHost, caller: Caller, crowd: Crowd) {
  await rotateKey(relay);
  const before = { signIns: (await crowd.status()).signIns, cpuMs: cpuMs(relay), returns: caller.bus.returns };
  const lag = await watchLag(relay);
  const startMs = performance.now();
  // The lone minion needs the new key too. On ZeroMQ all hear this ping, and the storm begins with it.
  await caller.ping(LONE, 1, STORM_MS_MAX);
  const storm = caller.ping("swarm-*", crowd.ids.length, STORM_MS_MAX).then(() => performance.now() - startMs);
  const pinging = pingLone(caller, () => Bun.peek.status(storm) === "pending");
  const status = () => `${caller.bus.returns - before.returns} returns`;
  const [stormMs, pingMs] = await withProgress(status, Promise.all([storm, pinging]));
  return {
    seconds: stormMs / 1000,
    pingMs,
    lag: await lag(),
    cpuMs: (cpuMs(relay) - before.cpuMs) / crowd.ids.length,
    signIns: (await crowd.status()).signIns - before.signIns,
  };
}

export const storm: Scenario<Options> = {
  summary: "Has all of a relay's minions sign in at once, and pings one other minion meanwhile",
  flags: {
    minions: wholeNumber(5000, "Simulated minions"),
    repeats: wholeNumber(3, "Storms"),
    niceness: wholeNumber(10, "Of the minions' processes, since real ones have processors of their own"),
    transport: oneOf(["tcp", "zeromq"], "Salt's transport. On ZeroMQ every minion hears every ping"),
  },
  async run({ minions, repeats, niceness, transport }) {
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop("brine", transport), (host) => host.stop());
    const relay = stack.adopt(await startRelay(top), (host) => host.stop());
    stack.use(await startSwarm(relay, { minions: 1, prefix: "lone" }));
    const crowd = stack.use(new Crowd({ niceness }));
    const adding = crowd.add({ port: relay.retPort, transport, minions });
    await withProgress(() => `${relay.keysIn("minions").length} keys accepted`, adding);
    const caller = stack.use(await Caller.connect(top));
    await caller.warmUp("swarm-*", minions);
    const calmMs = spreadOf(await pingLone(caller, (sent) => sent < CALM_PINGS));

    const storms: Awaited<ReturnType<typeof raiseStorm>>[] = [];
    while (storms.length < repeats) {
      const each = await raiseStorm(relay, caller, crowd);
      progress(`storm ${storms.push(each)} of ${repeats} took ${format(each.seconds)} s`);
    }
    const pingMs = spreadOf(storms.flatMap((each) => each.pingMs));
    return listReport(
      {
        "Seconds until all have signed in and answered": spreadOf(storms.map(({ seconds }) => seconds)),
        "Relay's CPU for each minion, ms": spreadOf(storms.map((each) => each.cpuMs)),
        "Ping to one minion before, ms": calmMs,
        "Ping to one minion meanwhile, ms": pingMs,
        "Relay's event-loop lag, median, ms": storms.map(({ lag }) => lag.medianMs),
        "Relay's event-loop lag, 99th percentile, ms": storms.map(({ lag }) => lag.p99Ms),
        "Relay's event-loop lag, most, ms": storms.map(({ lag }) => lag.maxMs),
        "Relay's peak RSS, MiB": memoryMiB(relay).peak,
      },
      {
        checks: {
          "Every minion signed in again in each storm": storms.every(({ signIns }) => signIns >= minions),
          "Every ping to the one minion was answered": Number.isFinite(pingMs.max + calmMs.max),
          "No return was announced twice": caller.bus.duplicates === 0,
        },
        goals: { [`The median ping in a storm took under ${PROMPT_MS_MAX} ms`]: pingMs.median < PROMPT_MS_MAX },
      },
    );
  },
};
