import { FULL, NEARLY_FULL } from "../../src/link/down/capacity/seats.ts";
import { statusOf, untilWarned, warningCount } from "../../test/support/control.ts";
import { logged } from "../../test/support/logged.ts";
import { RelayHost } from "../../test/support/relay-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { until } from "../../test/support/until.ts";
import { Caller } from "../caller.ts";
import { Crowd } from "../crowd/crowd.ts";
import { filesMax } from "../crowd/limits.ts";
import { listReport, spreadOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { startSwarm, startTop } from "../hosts.ts";
import { rotateKey } from "../rotate.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { errorsLogged } from "../status.ts";
import { Swarm } from "../swarm/swarm.ts";
import { memoryMiB } from "../usage.ts";

const HELD = "held-*";
const PHASE_MS_MAX = 600_000;

interface Options {
  files: number;
  newcomers: number;
  repeats: number;
  transport: Transport;
}

export const capacity: Scenario<Options> = {
  summary: "Fills one relay to its limit on open files and past it, and runs jobs, a change of key and a restart there",
  flags: {
    files: wholeNumber(Math.min(20_000, filesMax()), "The relay's limit on open files"),
    newcomers: wholeNumber(500, "Minions beyond those that fit"),
    repeats: wholeNumber(5, "Pings to all that it holds"),
    transport: transportFlag,
  },
  async run({ files, repeats, transport, ...options }) {
    if (files > filesMax()) throw new Error(`--files cannot be above this process's own limit of ${filesMax()}`);
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop("brine", transport), (host) => host.stop());
    const starting = new RelayHost({ software: "brine", master: top, filesMax: files }).start();
    const relay = stack.adopt(await starting, (host) => host.stop());
    const caller = stack.use(await Caller.connect(top));
    const emptyMiB = memoryMiB(relay).now;
    const seats = (await statusOf(relay)).capacity.limit ?? 0;

    const place = { port: relay.retPort, transport };
    const leaving = Math.ceil(Math.min(options.newcomers, seats) / 2);
    const leavers = stack.use(await startSwarm(relay, { minions: leaving, prefix: "held-leaver" }));
    const adding = stack.use(new Crowd()).add({ ...place, minions: seats - leaving, prefix: "held" });
    await withProgress(() => `${relay.keysIn("minions").length} of ${seats} keys accepted`, adding);
    await caller.warmUp(HELD, seats);
    const [warning] = logged(relay, NEARLY_FULL);

    progress(`${options.newcomers} more are knocking`);
    const newcomers = stack.use(await Swarm.launch({ ...place, minions: options.newcomers, prefix: "new" }));
    await untilWarned(relay, FULL, options.newcomers);
    const pingAll = async (what: string): Promise<number> =>
      (await withProgress(() => what, caller.ping(HELD, seats, PHASE_MS_MAX))) / 1000;
    const pingSeconds: number[] = [];
    while (pingSeconds.length < repeats) pingSeconds.push(await pingAll("pinging all"));
    const full = { ...(await statusOf(relay)), memory: memoryMiB(relay) };

    progress("changing the key");
    await rotateKey(relay);
    const rotationSeconds = await pingAll("all are signing in again");
    const peakMiB = memoryMiB(relay).peak;
    const refusals = await warningCount(relay, FULL);

    progress("restarting in place");
    const restart = await relay.restartInPlace();
    await pingAll("pinging all after the restart");
    const intruders = newcomers.subscribed;

    progress(`${leaving} are leaving`);
    const leftAtMs = performance.now();
    leavers.stop();
    await until("newcomers to take the seats", () => newcomers.subscribed >= leaving, PHASE_MS_MAX);
    const refillSeconds = (performance.now() - leftAtMs) / 1000;

    return listReport(
      {
        "Minions held": full.stock_subscribers,
        "Open files": full.open_files.count ?? Number.NaN,
        "Minions at the first warning": Number(warning?.minions),
        "Sign-ins turned away": refusals,
        "Relay's RSS when empty, MiB": emptyMiB,
        "Relay's RSS when full, MiB": full.memory.now,
        "Relay's peak RSS, MiB": peakMiB,
        "Seconds for a ping to all": spreadOf(pingSeconds),
        "The same after a change of key": rotationSeconds,
        "Pause of a restart in place, ms": restart.pause_ms,
        [`Seconds for newcomers to replace ${leaving} that left`]: refillSeconds,
      },
      {
        checks: {
          [`It warned before its limit: "${NEARLY_FULL}"`]: Number(warning?.minions) < seats,
          "No newcomer got in while it was full": intruders === 0 && full.stock_subscribers === seats,
          "It never ran out of files": !relay.log().includes("EMFILE"),
          "It logged no error": errorsLogged(relay).length === 0,
          "No return was announced twice": caller.bus.duplicates === 0,
        },
        goals: { "Its minions have nine tenths of its files": 2 * full.stock_subscribers >= 0.9 * files },
      },
    );
  },
};
