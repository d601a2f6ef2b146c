import { pack, spliceMap } from "../../wire/msgpack.ts";
import { TARGET } from "./arguments.ts";
import { CACHED, OWNERS } from "./procedures.ts";
import { type Runner, type RunnerClient, runner } from "./runner.ts";

const IDS_PER_CALL = 500;
const NO_DATA = pack({});

type Kind = keyof typeof CACHED;

/** Undefined if the owner went away meanwhile. */
async function readCached(client: RunnerClient, kind: Kind, path: string[], all: string[]) {
  const found = new Map<string, Buffer>();
  for (let at = 0; at < all.length; ) {
    const minions = all.slice(at, at + IDS_PER_CALL);
    const page = await client.call(CACHED[kind], { path, minions });
    if (!page) return undefined;
    for (const [id, data] of page) found.set(id, data);
    at += minions.findLastIndex((id) => found.has(id)) + 1 || minions.length;
  }
  return found;
}

const cached = (kind: Kind): Runner =>
  runner({
    name: `cache.${kind}`,
    description: `The ${kind} that minions last had, without asking them`,
    parameters: TARGET,
    async run(client, target) {
      const { owners, unasked } = await client.call(OWNERS, { target: pack(target) });
      const data = new Map<string, Buffer>();
      for (const { path, minions } of owners) {
        const found = await readCached(client, kind, path, minions);
        if (!found) unasked.push(...path.slice(-1));
        else for (const id of minions) data.set(id, found.get(id) ?? data.get(id) ?? NO_DATA);
      }
      for (const relay of unasked) client.warn(`the relay ${relay} could not be asked, so its minions are missing`);
      return { value: spliceMap([...data].sort(([left], [right]) => (left < right ? -1 : 1))) };
    },
  });

export const CACHE_RUNNERS = [cached("grains"), cached("pillar")];
