import { pack, spliceMap } from "../../wire/msgpack.ts";
import { MINE_RUNNERS } from "../mine/runners.ts";
import { TARGET } from "./arguments.ts";
import { CACHED, OWNERS, type Unasked } from "./procedures.ts";
import { byName, type Runner, type RunnerClient, runner } from "./runner.ts";

const IDS_PER_CALL = 500;
const NO_DATA = pack({});

type Kind = keyof typeof CACHED;

function warnOf(client: RunnerClient, unasked: Unasked): void {
  for (const { relay, cause } of unasked) client.warn(`could not ask ${relay}, so its minions are missing: ${cause}`);
}

/** A minion that has no data gets an empty map, unless another master has some for it. */
async function readInto(data: Map<string, Buffer>, client: RunnerClient, kind: Kind, path: string[], all: string[]) {
  for (let at = 0; at < all.length; ) {
    const minions = all.slice(at, at + IDS_PER_CALL);
    const { page, unasked } = await client.call(CACHED[kind], { path, minions });
    if (unasked.length > 0) return warnOf(client, unasked);
    const found = new Map(page);
    const read = minions.findLastIndex((id) => found.has(id)) + 1 || minions.length;
    for (const id of minions.slice(0, read)) data.set(id, found.get(id) ?? data.get(id) ?? NO_DATA);
    at += read;
  }
}

const cached = (kind: Kind): Runner =>
  runner({
    name: `cache.${kind}`,
    description: `The ${kind} that minions last had, without asking them`,
    parameters: TARGET,
    async run(client, target) {
      const { owners, unasked } = await client.call(OWNERS, { target: pack(target) });
      const data = new Map<string, Buffer>();
      warnOf(client, unasked);
      for (const { path, minions } of owners) await readInto(data, client, kind, path, minions);
      return { value: spliceMap([...data].sort(byName)) };
    },
  });

export const CACHE_RUNNERS = [cached("grains"), cached("pillar"), cached("mine"), ...MINE_RUNNERS];
