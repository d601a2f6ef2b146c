/** How a minion or a syndic reaches its masters. */
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { rooted } from "./common.ts";
import { readId } from "./minion-id.ts";
import type { Reader } from "./reader.ts";
import type { MasterAddress, UplinkSettings } from "./settings.ts";
import * as is from "./values.ts";

const RET_PORT = 4506;

const fingerprint = is.textKind("a fingerprint such as ba:30:65:2a:...", (text) =>
  /^([\da-f]{2}(:[\da-f]{2})+)?$/i.test(text) ? text.toLowerCase() : undefined,
);

function parseAddress(name: string, defaultPort: number): MasterAddress | undefined {
  if (isIPv6(name)) return { name, host: name, port: defaultPort };
  const [, bracketed, bare, digits] = /^(?:\[(.+)\]|([\w.-]+))(?::(\d+))?$/.exec(name) ?? [];
  const host = bracketed && isIPv6(bracketed) ? bracketed : bare;
  const port = Number(digits ?? defaultPort);
  return host && is.isPort(port) ? { name, host, port } : undefined;
}

function readMasters(config: Reader, setting: string, port: number): MasterAddress[] {
  const address = is.textKind("a host, host:port or [IPv6 address]:port", (name) => parseAddress(name, port));
  const addresses = is.listOf(address).refine((list) => list.length > 0, "at least one master");
  const masters = config.get(setting, addresses.prefault("salt"));
  return [...new Map(masters.map((master) => [master.name, master])).values()];
}

/** A minion's folder, which has the id added if `append_minionid_config_dirs` names it. */
export function readMinionFolder(config: Reader, setting: string, fallback: string, id: string): string {
  const folder = config.get(setting, is.path.default(fallback));
  const perId = config.get("append_minionid_config_dirs", is.listOf(is.name).default([]));
  return rooted(config, perId.includes(setting) ? join(folder, id) : folder);
}

/** What comes from the minion's file in both roles. */
function readShared(minion: Reader) {
  const id = readId(minion);
  const publishPort = minion.get("publish_port", is.port.default(RET_PORT));
  return {
    id,
    pki_dir: readMinionFolder(minion, "pki_dir", "/etc/salt/pki/minion", id),
    // To Salt's publish client, this one value means "the port in the sign-in reply".
    publish_port: publishPort === RET_PORT ? undefined : publishPort,
    ...minion.pick({
      transport: is.transport.default("zeromq"),
      hash_type: is.hashType.default("sha256"),
      keysize: is.keysize.default(2048),
      encryption_algorithm: is.oneOf("OAEP-SHA1", "OAEP-SHA224").default("OAEP-SHA1"),
      signing_algorithm: is.signingAlgorithm.default("PKCS1v15-SHA1"),
      acceptance_wait_time: is.seconds.default(10),
      enable_legacy_startup_events: is.flag.default(true),
    }),
  };
}

export function readMinionUplink(minion: Reader): UplinkSettings {
  return {
    ...readShared(minion),
    masters: readMasters(minion, "master", minion.get("master_port", is.port.default(RET_PORT))),
    master_finger: minion.get("master_finger", fingerprint.default("")),
    pinned_key_file: "minion_master.pub",
  };
}

export function readSyndicUplink(master: Reader, minion: Reader): UplinkSettings {
  // Salt lays the minion's settings over the master's.
  const from = (setting: string) => (minion.has(setting) ? minion : master);
  const port =
    from("syndic_master_port").get("syndic_master_port", is.port.optional()) ??
    minion.get("master_port", is.port.default(RET_PORT));
  // After another mistake, it may well be set in a file that could not be read.
  if (!from("syndic_master").has("syndic_master") && master.mistakes.length === 0) {
    master.fail("syndic_master", "not set; a syndic needs the address of the master above it");
  }
  return {
    ...readShared(minion),
    masters: readMasters(from("syndic_master"), "syndic_master", port),
    // Salt loses a syndic_finger in the master's file. Whoever wrote it there wants it checked.
    master_finger: from("syndic_finger").get("syndic_finger", fingerprint.default("")),
    pinned_key_file: "syndic_master.pub",
    minion_pidfile: rooted(minion, minion.get("pidfile", is.path.default("/var/run/salt-minion.pid"))),
  };
}
