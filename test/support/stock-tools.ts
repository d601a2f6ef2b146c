/** A tree with minions one and two relays down, and what it takes to judge Salt's `salt` command at its top. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brineMinion, brineRelay } from "./brine-hosts.ts";
import type { Outcome } from "./command.ts";
import type { Host, Settings } from "./host.ts";
import type { MasterHost } from "./master-host.ts";
import type { MinionHost } from "./minion-host.ts";
import { minionPkiDir } from "./minion-identity.ts";
import type { Probe } from "./probe.ts";
import { scratchFolder } from "./scratch.ts";
import { untilMapped } from "./tree.ts";
import { until } from "./until.ts";

/** The command gives up a job that nobody says is running after 8 s. */
export const SHORT_TIMERS = { timeout: 3, gather_job_timeout: 4, syndic_wait: 1 };
export const DEFAULT_TIMERS = { timeout: undefined, gather_job_timeout: undefined, syndic_wait: undefined };
/** A command that waited for its timeout would fail the test. */
export const NO_TIMEOUT = ["-t", "600"];

export const TWO_MINUTES = { args: ["cmd.run", "sleep 120; echo done"], options: { timeoutMs: 240_000 } };

/** `dead` has signed in once, and is stopped. */
export async function startTree(top: MasterHost, settings: Settings = {}) {
  const relay = await brineRelay("relay", top, settings).start();
  const rack = await brineRelay("rack", relay, settings).start();
  const [near, far, dead] = [brineMinion("m-near", relay), brineMinion("m-far", rack), brineMinion("dead", rack)];
  await Promise.all([near, far, dead].map((minion) => minion.start()));
  await untilMapped(relay, "rack/dead up", "rack/m-far up", "m-near up");
  await dead.stop();
  const untilWhole = () => untilMapped(relay, "rack/dead down", "rack/m-far up", "m-near up");
  await untilWhole();
  return { relay, rack, near, far, dead, untilWhole };
}

export type Tree = Awaited<ReturnType<typeof startTree>>;

/** Counts, in the log of a `salt` command that is given `flags`, how often it has asked whether its job still runs. */
export class Questions {
  readonly #log = join(scratchFolder(), "salt.log");
  readonly flags = [`--log-file=${this.#log}`, "--log-file-level=debug"];

  async untilAsked(times: number): Promise<void> {
    const log = (): string => (existsSync(this.#log) ? readFileSync(this.#log, "utf8") : "");
    await until(`the command to ask ${times} times`, () => log().split("Checking whether jid").length > times);
  }
}

/** Releases the probe once the command has outlasted its timers: it asks again only if it was told to go on waiting. */
export async function outlast(probe: Probe, start: (flags: string[]) => Promise<Outcome>): Promise<Outcome> {
  const questions = new Questions();
  const [outcome] = await Promise.all([start(questions.flags), questions.untilAsked(2).finally(() => probe.release())]);
  return outcome;
}

/** A minion on the relay's host. It has another root here, so it is given the relay's key folder. */
export function namesakeOf(relay: Host, master: MasterHost): MinionHost {
  const minion = brineMinion(relay.id, master, { root_dir: "/", pki_dir: minionPkiDir(relay) });
  minion.configure("minion", { cachedir: join(minion.root, "cache") });
  return minion;
}

/** Held on one Brine minion, and "quick" on any other. */
export const heldOnlyOn = (minion: Host, probe: Probe): string =>
  `[ $PPID = ${minion.pid} ] || { echo quick; exit; }; ${probe.heldCommand}`;
