import type { Prng } from "./world/prng.ts";

/** Each host with the masters above it. A name's stem is its role. */
export type Topology = Record<string, string[]>;

export const SHAPES = {
  "no relay": { top1: [], minion1: ["top1"], minion2: ["top1"] },
  "two relays": {
    top1: [],
    relay1: ["top1"],
    relay2: ["top1"],
    minion1: ["relay1"],
    minion2: ["relay1"],
    minion3: ["relay2"],
  },
  "relays three deep": {
    top1: [],
    relay1: ["top1"],
    relay2: ["relay1"],
    relay3: ["relay2"],
    minion1: ["relay3"],
    minion2: ["relay1"],
  },
  "two tops": { top1: [], top2: [], relay1: ["top1", "top2"], minion1: ["relay1"], minion2: ["relay1"] },
  "a minion on two relays": {
    top1: [],
    relay1: ["top1"],
    relay2: ["top1"],
    minion1: ["relay1", "relay2"],
    minion2: ["relay2"],
  },
  "a minion in two trees": { top1: [], top2: [], relay1: ["top1"], minion1: ["relay1", "top2"], minion2: ["relay1"] },
} satisfies Record<string, Topology>;

export type RoleName = "top" | "relay" | "minion" | "stock";

export const roleOf = (name: string): RoleName => name.replace(/\d+$/, "") as RoleName;

export const isMaster = (name: string): boolean => ["top", "relay"].includes(roleOf(name));

export function withStockMinions(shape: Topology, prng: Prng): Topology {
  const masters = Object.keys(shape).filter(isMaster);
  const stock = Array.from({ length: prng.integer(0, 2) }, (_, index) => [`stock${index + 1}`, [prng.pick(masters)]]);
  return { ...shape, ...Object.fromEntries(stock) };
}

export function ancestorsOf(topology: Topology, name: string): string[] {
  return [...new Set(topology[name]?.flatMap((above) => [above, ...ancestorsOf(topology, above)]))];
}

export function minionsUnder(topology: Topology, master: string): string[] {
  return Object.keys(topology).filter((name) => !isMaster(name) && ancestorsOf(topology, name).includes(master));
}

export function linksOf(topology: Topology): [below: string, above: string][] {
  return Object.entries(topology).flatMap(([below, masters]) =>
    masters.map((above): [string, string] => [below, above]),
  );
}

/** The relays directly below a master, each with every host below it. */
export function scopesOf(topology: Topology, master: string): Record<string, string[]> {
  const hosts = Object.keys(topology);
  const relays = hosts.filter((name) => isMaster(name) && topology[name]?.includes(master));
  return Object.fromEntries(
    relays.map((relay) => [relay, hosts.filter((id) => ancestorsOf(topology, id).includes(relay))]),
  );
}
