/** The mine, and what minions may have a master do. */
import { hostname } from "node:os";
import { z } from "zod";
import { readOrEmpty } from "../disk.ts";
import { guessId } from "../minion-id.ts";
import type { Reader } from "../reader.ts";
import { MiB, size } from "../sizes.ts";
import * as is from "../values.ts";

/** Regular expressions for minions' ids, each with what those minions may use. */
export type MinionRules = [ids: string, rules: unknown[]][];

/** As in Salt, anything but a mapping to lists allows nothing. */
const minionRules = z
  .unknown()
  .transform((written): MinionRules => {
    const entries = Object.entries(is.mapping.safeParse(written).data ?? {});
    return entries.flatMap(([ids, rules]) => (Array.isArray(rules) ? [[ids, rules] satisfies MinionRules[0]] : []));
  })
  .optional();

export function readMine(config: Reader) {
  const { id, ...settings } = config.pick({
    id: is.text.optional(),
    /** Undefined lets every minion ask for everything. */
    mine_get: minionRules,
    enforce_mine_cache: is.flag.default(false),
    preserve_minion_cache: is.flag.default(false),
    peer: minionRules,
    peer_run: minionRules,
    allow_minion_key_revoke: is.flag.default(true),
  });
  const guessed = (): string => (settings.mine_get ? guessId(hostname(), readOrEmpty("/etc/hosts"), []) : hostname());
  // The runner `mine.get` asks as this id, and only `mine_get` cares how Salt would spell it.
  return { ...settings, mine_runner_id: id || `${guessed()}_master` };
}

/** Under `brine:`. */
export const readOwnMine = (brine: Reader) =>
  brine.pick({
    mine_limit: size("1KiB").default(4 * MiB),
    mine_sharing: z
      .preprocess((value) => (value === false ? "off" : value), is.oneOf("off", "whole", "reachable"))
      .default("off"),
  });
