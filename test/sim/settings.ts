/** Each host's config, drawn from the seed and read by the production readers, so that it is one an operator could write. */
import { ConfigError, type Mistake } from "../../src/config/config-error.ts";
import { readMaster } from "../../src/config/master.ts";
import { readMinion } from "../../src/config/minion.ts";
import { Reader } from "../../src/config/reader.ts";
import type { MinionSettings } from "../../src/config/settings.ts";
import type { Mapping, Tree } from "../../src/config/tree.ts";
import { readSyndicUplink } from "../../src/config/uplink.ts";
import type { Role } from "../../src/roles/daemon.ts";
import { masterRole } from "../../src/roles/master.ts";
import { minionRole } from "../../src/roles/minion.ts";
import { syndicRole } from "../../src/roles/syndic.ts";
import { roleOf } from "./topology.ts";
import type { Prng } from "./world/prng.ts";

/** Salt's defaults. */
export const SOCK_DIR = "/var/run/salt/master";
export const MASTER_PKI = "/etc/salt/pki/master";
export const MINION_PKI = "/etc/salt/pki/minion";

/** The readers look for more files beside this one, on the real disk. */
const FILE = "/nonexistent/config";

export type Config = Record<string, unknown>;

export function drawConfig(name: string, relays: Record<string, string[]>, prng: Prng, scarcity: number): Config {
  const scarce = <Value>(least: Value, usual: Value): Value => (prng.chance(scarcity) ? least : usual);
  const top = roleOf(name) === "top";
  return {
    order_masters: Object.keys(relays).length > 0,
    transport: prng.pick(["zeromq", "tcp"]),
    publish_session: prng.chance(0.1) ? 40 : 86_400,
    ping_on_rotate: prng.chance(0.3),
    job_cache: top || prng.chance(0.8),
    brine: {
      relays,
      memory: scarce("16MiB", "64MiB"),
      outbox_limit: scarce("64KiB", "2GiB"),
      store_limit: prng.chance(scarcity / 2) ? "1MiB" : "10GiB",
      forward_events: prng.chance(scarcity / 2) ? { per_second: 5, burst: 20 } : {},
    },
  };
}

export function roleFor(name: string, above: string[], config: Config): Role {
  if (roleOf(name) === "top") return masterRole(read(config, readMaster));
  if (roleOf(name) === "minion") return minionRole(minionSettings(name, above, config), { id: name });
  return read({ ...config, id: name, syndic_master: above }, (reader) =>
    syndicRole({ master: readMaster(reader), uplink: readSyndicUplink(reader, reader) }),
  );
}

export function minionSettings(name: string, above: string[], config: Config): MinionSettings {
  return read({ ...config, id: name, master: above }, readMinion);
}

function read<Settings>(config: Config, reader: (config: Reader) => Settings): Settings {
  const mistakes: Mistake[] = [];
  const settings = reader(new Reader(FILE, mappingOf(config), mistakes));
  if (mistakes.length > 0) throw new ConfigError(mistakes);
  return settings;
}

const mappingOf = (config: object): Mapping =>
  new Map(Object.entries(config).map(([name, value]) => [name, treeOf(value)]));

function treeOf(value: unknown): Tree {
  const place = { file: FILE, line: 1 };
  if (Array.isArray(value)) return { ...place, value: value.map(treeOf) };
  return { ...place, value: value instanceof Object ? mappingOf(value) : (value as Tree["value"]) };
}
