import { join } from "node:path";
import { run, succeeded } from "../../test/support/command.ts";
import { BRINE } from "../../test/support/host.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { listReport, spreadOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { watchLag } from "../lag.ts";
import { pingDuring } from "../large/bystanders.ts";
import { LARGE_FUNCTION, largeText, SENDER, startSender } from "../large/sender.ts";
import { progress, type Scenario } from "../scenario.ts";
import { errorsLogged } from "../status.ts";
import { memoryMiB } from "../usage.ts";

/** Under each of the two hosts. */
const BYSTANDERS = 10;
const REST_MS = 1000;
const HELD_UP_MS_MAX = 100;

interface Options {
  megabytes: number;
  repeats: number;
  transport: Transport;
}

interface Round {
  jid: string;
  ms: number;
  /** The times of the pings through the relay, and then of those to the top's own minions. */
  atRest: number[][];
  meanwhile: number[][];
  /** The relay's, and then the top's. */
  lagMs: number[];
  trimmed: boolean;
  printed: boolean;
}

/** Runs the real command. It prints to a file, since reading 50 MB here would delay the pings that are timed here. */
async function printToFile(top: MasterHost, verb: string, args: string[]): Promise<{ ms: number; path: string }> {
  const path = join(top.root, "printed");
  const command = [...BRINE, verb, "-c", top.configDir, "--out=json", ...args];
  const startMs = performance.now();
  succeeded(await run(["sh", "-c", 'exec "$@" > "$0"', path, ...command]));
  return { ms: performance.now() - startMs, path };
}

const holds = async (path: string, text: string): Promise<boolean> => (await Bun.file(path).json())[SENDER] === text;

export const large: Scenario<Options> = {
  summary: "Sends one very large return through a relay to brine exec, while other minions are pinged",
  flags: {
    megabytes: wholeNumber(50, "The size of the return"),
    repeats: wholeNumber(5, "Large returns, one after another"),
    transport: transportFlag,
  },
  async run({ megabytes, repeats, transport }) {
    const bytes = megabytes * 1_000_000;
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop("brine", transport), (host) => host.stop());
    const relay = stack.adopt(await startRelay(top), (host) => host.stop());
    const beside = stack.use(await startSwarm(relay, { minions: BYSTANDERS, prefix: "swarm-beside" }));
    const above = stack.use(await startSwarm(top, { minions: BYSTANDERS, prefix: "swarm-above" }));
    stack.adopt(await startSender(relay, bytes), async (sender) => void (await sender.stop()));
    const caller = stack.use(await Caller.connect(top));
    await caller.warmUp("*-*", 2 * BYSTANDERS + 1);
    const pings = (work: Promise<unknown>) => pingDuring(work, caller, [beside.ids, above.ids]);
    await pings(Bun.sleep(REST_MS));
    const rssBefore = [relay, top].map((host) => memoryMiB(host).now);

    const rounds: Round[] = [];
    for (let round = 1; round <= repeats; round++) {
      const atRest = await pings(Bun.sleep(REST_MS));
      using events = await top.events();
      const watches = await Promise.all([relay, top].map(watchLag));
      const exec = printToFile(top, "exec", ["-t", "120", SENDER, LARGE_FUNCTION]);
      const meanwhile = await pings(exec);
      const { ms, path } = await exec;
      const lagMs = await Promise.all(watches.map(async (lag) => (await lag()).maxMs));
      const { data } = await events.waitFor(new RegExp(`^salt/job/.*/ret/${SENDER}$`));
      const jid = String(data.jid);
      const trimmed = data.return === "VALUE_TRIMMED" && data.success === true;
      rounds.push({ jid, ms, atRest, meanwhile, lagMs, trimmed, printed: await holds(path, largeText(jid, bytes)) });
      const slowest = meanwhile.map((group) => Math.max(...group).toFixed(0)).join(" and ");
      progress(`return ${round} of ${repeats} took ${ms.toFixed(0)} ms; the slowest pings, ${slowest} ms`);
    }
    const peaks = [relay, top].map((host) => memoryMiB(host).peak);

    progress("killing both hosts, and reading the returns from the top's store");
    for (const host of [relay, top]) await host.stop(0);
    await top.start();
    const stored: boolean[] = [];
    for (const { jid } of rounds) {
      stored.push(await holds((await printToFile(top, "run", ["jobs.lookup_jid", jid])).path, largeText(jid, bytes)));
    }

    const pingFigures = (name: string, group: number) => {
      const of = (phase: "atRest" | "meanwhile") => rounds.map((round) => spreadOf(round[phase][group] ?? []));
      return {
        [`Ping ${name}, at rest: median, ms`]: spreadOf(of("atRest").map(({ median }) => median)),
        [`Ping ${name}, at rest: slowest, ms`]: spreadOf(of("atRest").map(({ max }) => max)),
        [`Ping ${name}, meanwhile: median, ms`]: spreadOf(of("meanwhile").map(({ median }) => median)),
        [`Ping ${name}, meanwhile: slowest, ms`]: spreadOf(of("meanwhile").map(({ max }) => max)),
      };
    };
    const slowest = spreadOf(rounds.map(({ meanwhile }) => Math.max(...meanwhile.flat())));
    return listReport(
      {
        "Whole time of brine exec, ms": spreadOf(rounds.map(({ ms }) => ms)),
        ...pingFigures("through the same relay", 0),
        ...pingFigures("to the top's own minions", 1),
        "Relay's longest event-loop lag is within, ms": spreadOf(rounds.map(({ lagMs }) => lagMs[0] ?? 0)),
        "Top's longest event-loop lag is within, ms": spreadOf(rounds.map(({ lagMs }) => lagMs[1] ?? 0)),
        "RSS before, relay and top, MiB": rssBefore,
        "Peak RSS, relay and top, MiB": peaks,
      },
      {
        checks: {
          "brine exec printed every return byte for byte": rounds.every(({ printed }) => printed),
          "The top's store had every return byte for byte after a kill": stored.every(Boolean),
          "The copy on the event socket was trimmed": rounds.every(({ trimmed }) => trimmed),
          "Every ping was answered": rounds.every((round) =>
            [round.atRest, round.meanwhile].flat(2).every(Number.isFinite),
          ),
          "No daemon logged an error": [relay, top].flatMap(errorsLogged).length === 0,
        },
        goals: { [`In the median round, no ping took over ${HELD_UP_MS_MAX} ms`]: slowest.median <= HELD_UP_MS_MAX },
      },
    );
  },
};
