/** A network of its own for one process and its children, in which packets can be dropped without harm to the host. */
import { readlinkSync, writeFileSync } from "node:fs";
import { describeOutcome, type Outcome, run, succeeded } from "../../test/support/command.ts";
import { until } from "../../test/support/until.ts";

/** A user's PATH often lacks the folders that hold `ip` and `nft`. */
const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
const PACKAGES = { unshare: "util-linux", ip: "iproute2", ss: "iproute2", nft: "nftables" };
/** The user namespace makes an ordinary user root over the new network, and leaves root no power over the host's. */
const UNSHARE = ["unshare", "--map-root-user", "--net"];

/** Connections to this address can be made to vanish, while those to 127.0.0.1 go on working. */
export const FAR_ADDRESS = "127.0.0.2";

const currentNamespace = (): string => readlinkSync("/proc/self/ns/net");
const tool = async (...argv: string[]): Promise<string> => succeeded(await run(argv, { env })).stdout;

/** Throws with what is missing, unless this machine can make a namespace and filter packets in it. */
export async function requireNamespaces(): Promise<void> {
  const missing = Object.entries(PACKAGES).filter(([program]) => !Bun.which(program, env));
  if (missing.length > 0) {
    const names = missing.map(([program, from]) => `${program} (in the package ${from})`);
    throw new Error(`This scenario needs Linux with ${names.join(", ")}`);
  }
  const needs = {
    "user and network namespaces; try it as root": ["true"],
    "a kernel with nftables": ["nft", "add table ip probe"],
  };
  for (const [need, argv] of Object.entries(needs)) {
    const outcome = await run([...UNSHARE, ...argv], { env });
    if (outcome.code !== 0) throw new Error(`This scenario needs ${need}: ${describeOutcome(outcome)}`);
  }
}

/** The script's first argument is what it must pass to `PrivateNetwork.claim`. */
export function runInNamespace(script: string, args: string[], timeoutMs: number): Promise<Outcome> {
  return run([...UNSHARE, process.execPath, script, currentNamespace(), ...args], { env, timeoutMs });
}

export class PrivateNetwork {
  private constructor() {}

  /** Refuses any network but a new one, so that the host's own can never be changed. */
  static async claim(parentNamespace: string | undefined): Promise<PrivateNetwork> {
    const isNew = parentNamespace?.startsWith("net:") && parentNamespace !== currentNamespace();
    if (!isNew || (await tool("ip", "link", "show", "up")).trim() !== "") {
      throw new Error("Not in a new network namespace; start this with: bun run bench vanish");
    }
    await tool("ip", "link", "set", "lo", "up");
    return new PrivateNetwork();
  }

  /** On arrival, since a drop on the way out would be reported to the sender. */
  async dropPackets(): Promise<void> {
    const rules = `ip saddr ${FAR_ADDRESS} drop; ip daddr ${FAR_ADDRESS} drop;`;
    await tool("nft", `table ip outage { chain arrivals { type filter hook input priority 0; ${rules} }; }`);
  }

  async heal(): Promise<void> {
    await tool("nft", "delete table ip outage");
  }

  /** A killed process leaves sockets that repeat their FIN for minutes. A host that reboots does not. */
  async rebootFarEnd(kill: () => Promise<void>): Promise<void> {
    const orphanRetries = "/proc/sys/net/ipv4/tcp_orphan_retries";
    writeFileSync(orphanRetries, "1");
    await kill();
    const isForgotten = async () => (await tool("ss", "-Htn", "src", FAR_ADDRESS)).trim() === "";
    await until("the kernel to forget the far end's connections", isForgotten);
    writeFileSync(orphanRetries, "0");
  }
}
