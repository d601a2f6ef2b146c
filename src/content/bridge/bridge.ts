/** The site's own Salt, for what is not built in. A task is `MODULE.FUNCTION` of salt/bridge/tasks/. */

import { findSaltPython, installedRelease } from "../../config/salt-python.ts";
import type { BridgeSettings } from "../../config/site/bridge.ts";
import type { Context } from "../../flow/context.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { BridgeError } from "./errors.ts";
import { Launcher, type SaltOptions } from "./launcher.ts";
import { type AskOptions, WorkerPool } from "./pool.ts";
import { type ResumedRun, Runs } from "./runs.ts";
import type { Worker } from "./worker.ts";

export { BridgeBusy, BridgeError, BridgeStopped, TaskError } from "./errors.ts";

export interface Bridge {
  /** Whether this host has a Salt. */
  readonly available: boolean;
  /** Throws unless it is available. `what` names the setting or feature that needs it. */
  need(what: string): void;
  /** Such as 3007. It seldom needs a worker, and is undefined if there is no Salt that works. */
  release(): Promise<number | undefined>;
  /** For a short task that is safe to repeat. `args` is a packed map of its keyword arguments; the result is packed. */
  ask(task: string, args: Buffer, options?: AskOptions): Promise<Buffer>;
  /**
   * For a task that may take hours. It is never repeated, and takes no worker from `ask`. With a `memo` of plain data it
   * goes on through a restart in place: this promise then never settles, and the next program finds it in `resumed`.
   */
  run(task: string, args: Buffer, signal?: AbortSignal, memo?: unknown): Promise<Buffer>;
  /** Each is given once. */
  resumed(task: string): ResumedRun[];
  /** A process outside the pool, which the caller looks after. It ends with the daemon. */
  startWorker(): Worker;
  /** For `brine.status`. */
  status(): object | null;
}

const noSalt = (what: string): BridgeError =>
  new BridgeError(`${what} needs Salt on this host: put salt-call on PATH, or set brine.salt_python`);

export const NO_BRIDGE: Bridge = {
  available: false,
  need(what) {
    throw noSalt(what);
  },
  release: async () => undefined,
  ask: (task) => Promise.reject(noSalt(task)),
  run: (task) => Promise.reject(noSalt(task)),
  resumed: () => [],
  startWorker() {
    throw noSalt("a worker");
  },
  status: () => null,
};

async function askRelease(pool: WorkerPool): Promise<number> {
  return Number.parseInt(String(unpack(await pool.ask("worker.version", pack({})))), 10);
}

/** Starts nothing. */
export async function openBridge(
  context: Context,
  settings: BridgeSettings,
  options: SaltOptions = {},
): Promise<Bridge> {
  const python = findSaltPython(settings.brine.salt_python);
  if (!python) return NO_BRIDGE;
  const [program = ""] = python;
  const launcher = new Launcher(context, python, settings.config_file, options);
  const pool = new WorkerPool(context, settings.brine, launcher);
  const runs = new Runs(context, settings.brine.bridge_runs, launcher);
  return {
    available: true,
    need() {},
    release: async () => installedRelease(program) ?? (await askRelease(pool).catch(() => undefined)),
    ask: (...call) => pool.ask(...call),
    run: (...call) => runs.run(...call),
    resumed: (task) => runs.resumed(task),
    startWorker: () => launcher.start(),
    status: () => ({ python: program, ...pool.status, ...runs.status }),
  };
}
