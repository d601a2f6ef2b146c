import { z } from "zod";
import * as is from "../../config/values.ts";
import { pack } from "../../wire/msgpack.ts";
import { TARGET } from "../runners/arguments.ts";
import { OWNERS } from "../runners/procedures.ts";
import { type Runner, type RunnerClient, runner } from "../runners/runner.ts";
import { CLEAR, CLEARED_PER_CALL, type Cleared, MINE_GET } from "./procedures.ts";

/** Unlike the runners that only read, these take no target for granted. */
const CHOSEN = { ...TARGET, tgt: TARGET.tgt.unwrap() };

const get = runner({
  name: "mine.get",
  description: "What minions have sent to the mine",
  parameters: {
    tgt: CHOSEN.tgt,
    fun: z.union([is.name, z.array(is.name)], "a function, or a list of them"),
    tgt_type: CHOSEN.tgt_type,
  },
  run: async (client, load) => ({ value: await client.call(MINE_GET, { load: pack(load) }) }),
});

async function clear(client: RunnerClient, what: Cleared, target: object, fun: string | null = null) {
  const { owners, unasked } = await client.call(OWNERS, { target: pack(target) });
  for (const { path, minions: all } of owners) {
    for (let at = 0; at < all.length; at += CLEARED_PER_CALL) {
      const result = await client.call(CLEAR[what], { path, minions: all.slice(at, at + CLEARED_PER_CALL), fun });
      unasked.push(...result.unasked);
      if (result.unasked.length > 0) break;
    }
  }
  for (const { relay, cause } of unasked) client.warn(`could not ask ${relay}, so it has kept its data: ${cause}`);
  return { value: pack(unasked.length === 0), failed: unasked.length > 0 };
}

const clearing = (what: Cleared, data: string): Runner =>
  runner({
    name: `cache.clear_${what}`,
    description: `Forgets the ${data} of minions`,
    parameters: CHOSEN,
    run: (client, target) => clear(client, what, target),
  });

const clearFunction = runner({
  name: "cache.clear_mine_func",
  description: "Forgets one function in the mine of minions",
  parameters: { ...CHOSEN, clear_mine_func_flag: is.name },
  run: (client, { clear_mine_func_flag: fun, ...target }) => clear(client, "mine_func", target, fun),
});

export const MINE_RUNNERS = [
  get,
  clearing("grains", "cached grains"),
  clearing("pillar", "cached pillar"),
  clearing("mine", "mine"),
  clearing("all", "cached grains, pillar and mine"),
  clearFunction,
];
