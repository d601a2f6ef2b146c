import { z } from "zod";
import { type Fields, itemsOf, textOf } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { addressOf, mastersTarget } from "./targets.ts";

const FUNCTIONS_MAX = 1000;
/** Salt leaves `pillar_pcre` and the terms of a `nodegroup` as they are. */
const EXACT_TYPES = ["pillar", "compound", "compound_pillar_exact"];

/** What `mine.get` asks, as it also travels through the tree. */
export const Query = z.object({
  asker: z.string(),
  /** Only a minion can pass an `allow_tgt`, and a master's runner is seldom one. */
  isMinion: z.boolean(),
  /** A packed `tgt` and `tgt_type`. */
  address: z.instanceof(Buffer),
  exactPillar: z.boolean(),
  functions: z.array(z.string()).max(FUNCTIONS_MAX),
  /** Whether the answer is by function and then by minion. */
  nested: z.boolean(),
});
export type Query = z.infer<typeof Query>;

/** Throws a `TargetError` for a target that matches nobody under Salt, and a `PeerError` for anything else amiss. */
export function queryOf(load: Fields, nodegroups: Record<string, unknown>): Omit<Query, "asker" | "isMinion"> {
  const listed = load.kind("fun") === "array";
  const names = listed
    ? itemsOf(load.needRaw("fun"), "fun")
        .take(FUNCTIONS_MAX + 1)
        .map(textOf)
        .toArray()
    : (load.text("fun")?.split(",", FUNCTIONS_MAX + 1) ?? []);
  if (names.length > FUNCTIONS_MAX) throw new PeerError(`mine.get names over ${FUNCTIONS_MAX} functions`);
  const functions = [...new Set(names)].filter((name) => name !== undefined);

  const written = load.text(load.has("tgt_type") ? "tgt_type" : "expr_form") ?? "glob";
  const exactPillar = EXACT_TYPES.includes(written.toLowerCase());
  const address = addressOf(load.needRaw("tgt"), exactPillar ? written.toLowerCase() : written, nodegroups);
  // It throws for one that is malformed.
  mastersTarget(address, exactPillar);
  return { address: address.packed, exactPillar, functions, nested: listed || functions.length > 1 };
}
