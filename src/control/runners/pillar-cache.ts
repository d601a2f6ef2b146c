/** Salt's own runner would clear Salt's files, and leave Brine's `pillar_cache` as it is. */
import { z } from "zod";
import * as is from "../../config/values.ts";
import { pack } from "../../wire/msgpack.ts";
import { procedure } from "../../wire/procedure.ts";
import { runner } from "./runner.ts";

/** For the ids that match a glob. False if there is no cache. */
export const CLEAR_PILLAR_CACHE = procedure("pillar.clear_cache", z.object({ minion: z.string() }), z.boolean());

export const clearPillarCache = runner({
  name: "pillar.clear_pillar_cache",
  description: "Drops what pillar_cache holds for this master's minions, in every environment",
  parameters: { minion: is.name.default("*"), saltenv: is.text.nullish(), pillarenv: is.text.nullish() },
  run: async (client, { minion }) => ({ value: pack(await client.call(CLEAR_PILLAR_CACHE, { minion })) }),
});
