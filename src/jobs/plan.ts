/** Whom a publish is for. It is decided once, with the forecast, so that what is delivered is what the caller was told. */
import type { Terms } from "../link/terms.ts";
import type { Publish } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack, unpack } from "../wire/msgpack.ts";

export interface Plan {
  /** This master's minions that can match. */
  minions: string[];
  /** Those of them that must not have it later, since the caller was told that they are absent. */
  withheld: string[];
  /** The relays that take the job as it came. */
  relays: string[];
  /** Brine relays that take it in Salt's terms, as minions do. */
  olderRelays: string[];
  /** Whether it is for stock relays too. */
  syndics: boolean;
  /** A packed `tgt` and `tgt_type` for all but `relays`, if the job's own will not do. */
  saltTarget: Buffer | null;
  /** When it was decided, if the caller was told that a stock peer is absent. */
  decidedAt: number | null;
  terms: Terms;
}

export const encodePlan = (plan: Plan): Buffer => pack(plan);

/** Undefined for a publish from store format 1, which is for everyone. */
export const planOf = ({ plan }: Publish): Plan | undefined => (plan ? (unpack(plan) as Plan) : undefined);

/** The job as minions get it. A restricted one has by then become the list of those that passed. */
export function inSaltTerms(load: Buffer, saltTarget: Buffer | null | undefined): Buffer {
  if (!saltTarget) return load;
  const target = Object.fromEntries(new Fields(saltTarget, "a target"));
  return new Fields(load, "a job").rewrite(["auth_list"], target);
}
