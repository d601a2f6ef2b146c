import { mkdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { withBridge } from "../../test/support/bridge.ts";
import { succeeded } from "../../test/support/command.ts";
import { gitAndGpgEnv } from "../../test/support/extras.ts";
import { MasterHost } from "../../test/support/master-host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { STOCK, STOCK_TUNING } from "../compare/tree.ts";
import { format, formatSpread, spreadOf } from "../figures.ts";
import { oneOf, transportFlag, wholeNumber } from "../flags.ts";
import { type Recorded, recordHighstate } from "../highstates/recording.ts";
import { meaningOf, replay } from "../highstates/replay.ts";
import { makeSite } from "../highstates/site.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { SealedClient } from "../swarm/sealed-client.ts";

const GOAL = 2;
/** Enough to have every worker load its modules. */
const WARM_UP_MINIONS = 12;

interface Options {
  minions: number;
  repeats: number;
  workers: number;
  run: "second" | "first";
  transport: Transport;
}

type Env = Record<string, string>;

/** The same command on either side. It also makes Brine forget the backend's lists and hashes. */
async function update(master: MasterHost, env: Env, runner = "fileserver.update"): Promise<void> {
  succeeded(await master.stock(STOCK, "salt-run", [runner], { env }));
}

async function sample(what: string, minions: SealedClient[], requests: Recorded[]) {
  let answered = 0;
  const status = (): string => `${what}: ${answered} of ${minions.length * requests.length} requests`;
  const startMs = performance.now();
  const all = await withProgress(status, Promise.all(minions.map((each) => replay(each, requests, () => answered++))));
  const seconds = (performance.now() - startMs) / 1000;
  progress(`${what}: ${format(seconds)} s`);
  const digests: string[] = [];
  let hasPillar = true;
  for (const [at, replies] of all.entries()) {
    const meanings = (await Promise.all(replies.map(meaningOf))).join("\n");
    hasPillar &&= meanings.includes(`"token-of-${minions[at]?.id}"`) && !meanings.includes('"_errors"');
    digests.push(Bun.SHA256.hash(meanings, "hex"));
  }
  return { seconds, digest: digests.join(), hasPillar };
}

async function measure(master: MasterHost, requests: Recorded[], env: Env, options: Options) {
  progress(`${master.software}: signing ${options.minions} in`);
  const minions: SealedClient[] = [];
  for (let index = 0; index < options.minions; index++) {
    minions.push(await SealedClient.signIn(master, `minion${index}`, index));
  }
  await sample(`${master.software}: warm-up`, minions.slice(0, WARM_UP_MINIONS), requests);
  const samples = [];
  for (let number = 1; number <= options.repeats; number++) {
    await update(master, env);
    samples.push(await sample(`${master.software}: sample ${number} of ${options.repeats}`, minions, requests));
  }
  await master.stop();
  return { samples, seconds: spreadOf(samples.map(({ seconds }) => seconds)) };
}

export const highstates: Scenario<Options> = {
  summary: `The requests of simultaneous highstates on gitfs and git_pillar, served by Brine and by Salt ${STOCK}`,
  flags: {
    minions: wholeNumber(600, "Highstates at once"),
    repeats: wholeNumber(3, "Samples on each side"),
    workers: wholeNumber(availableParallelism() + 1, "Salt's worker_threads, and Brine's bridge_workers"),
    run: oneOf(["second", "first"], "Which highstate of a minion is replayed; the first fetches every file"),
    transport: transportFlag,
  },
  async run(options) {
    const { workers, transport } = options;
    const [site, env] = await Promise.all([makeSite(), gitAndGpgEnv()]);
    async function start(software: Software, settings: object): Promise<MasterHost> {
      const master = new MasterHost({ software, transport, env, settings: { ...settings } });
      // Until its first fetch, stock serves nothing. Its runners need a folder that only its daemon makes.
      mkdirSync(join(master.cacheDir, "proc"), { recursive: true });
      for (const runner of ["fileserver.update", "git_pillar.update"]) await update(master, env, runner);
      return master.start();
    }
    const salt = await start(STOCK, { ...site, ...STOCK_TUNING, worker_threads: workers });
    progress("recording a real minion's highstate");
    const requests = await recordHighstate(salt, options.run);
    const stock = await measure(salt, requests, env, options);
    const bridged = withBridge(STOCK, { ...site, brine: { bridge_workers: workers } });
    const brine = await measure(await start("brine", bridged), requests, env, options);

    const samples = [...stock.samples, ...brine.samples];
    const ratio = stock.seconds.median / brine.seconds.median;
    const byCommand = [...Map.groupBy(requests, ({ cmd }) => cmd)].map(([cmd, { length }]) => [cmd, length]);
    const title = `${options.minions} highstates of ${requests.length} requests each`;
    return {
      table: [
        ["Seconds: median (range)", `Salt ${STOCK}`, "Brine", "Ratio"],
        [title, formatSpread(stock.seconds), formatSpread(brine.seconds), format(ratio)],
      ],
      figures: { requests: Object.fromEntries(byCommand), stock: stock.seconds, brine: brine.seconds, ratio },
      checks: {
        "Every minion got its own pillar": samples.every(({ hasPillar }) => hasPillar),
        "Every reply of Brine's says what Salt's says": new Set(samples.map(({ digest }) => digest)).size === 1,
      },
      goals: { [`Brine is at least ${GOAL} times as fast`]: ratio >= GOAL },
    };
  },
};
