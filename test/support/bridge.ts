/** Gives Brine a release of Salt as its bridge. Name the release in `describeWithSalt`, which installs it. */
import { join } from "node:path";
import { loadMasterForTools } from "../../src/config/load.ts";
import type { SaltOptions } from "../../src/content/bridge/launcher.ts";
import { openStandaloneBridge } from "../../src/content/bridge/standalone.ts";
import { statusOf } from "./control.ts";
import type { Host, Settings } from "./host.ts";
import type { MasterHost } from "./master-host.ts";
import type { Release } from "./releases.ts";
import { stockProgram } from "./stock.ts";

export interface BridgeStatus {
  python: string;
  salt_version: string | null;
  /** Pids. Each leads a process group. */
  workers: number[];
  busy: number;
  waiting: Record<string, number>;
  tasks_done: number;
  tasks_failed: number;
  workers_lost: number;
  runs: { task: string; pid: number }[];
  runs_waiting: number;
}

/** A host's settings, with the bridge added to their `brine` block: `brineMaster(withBridge("3008.4", {...}))`. */
export function withBridge(release: Release, settings: Settings = {}): Settings {
  return { ...settings, brine: { salt_python: stockProgram(release, "python"), ...(settings.brine as Settings) } };
}

export async function bridgeStatus(master: MasterHost): Promise<BridgeStatus> {
  return ((await statusOf(master)) as unknown as { bridge: BridgeStatus }).bridge;
}

/** The bridge of a master that is not running, in this process. `logged` gathers its log. Close it afterwards. */
export async function bridgeOf(host: Host, options?: SaltOptions) {
  const logged: { level: string; msg: string; salt?: string }[] = [];
  const at = (level: string) => (details: unknown, msg?: string) =>
    void logged.push({ level, msg: String(msg), ...(details as object) });
  const log = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
  const settings = {
    ...loadMasterForTools(host.configDir),
    config_file: join(host.configDir, options?.role ?? "master"),
  };
  return { ...(await openStandaloneBridge(log, settings, options)), logged };
}
