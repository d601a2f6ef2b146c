/**
 * The map has one entry for each id at each master, the same in memory, in the store and on a link. An entry's name is
 * the relays that lead to its master and then its id, joined by "/", which no id contains.
 */
import { type Options, Packr } from "msgpackr";
import { z } from "zod";
import { packWith } from "../../wire/msgpack.ts";
import type { KeyState } from "../key-folders.ts";

export const KEY_STATES: readonly KeyState[] = ["accepted", "pending", "rejected", "denied"];
export const CAUSE_CHARS_MAX = 200;

const count = z.int().nonnegative();
/** Empty for a key that has not been read. */
const finger = z.string().max(44).optional();

const Presence = z.object({
  state: z.enum(["up", "down", "unknown"]).catch("unknown"),
  since: z.number().min(0).max(8e15).optional(),
  cause: z.string().max(CAUSE_CHARS_MAX).optional(),
  brine: z.boolean().optional(),
});
export type Presence = z.infer<typeof Presence>;

/** What a master remembers of a relay directly below it. */
export const Profile = z.object({
  /** The version of their last link, and of the relay's Brine. */
  protocol: count.optional(),
  release: z.string().max(64).optional(),
  /** Keys that are not accepted and that the relay had no room to report. */
  unlisted: count,
  /** The map holds all that the relay had, as of some moment. Unlike `settled`, this outlasts the link. */
  complete: z.boolean().optional(),
});
export type Profile = z.infer<typeof Profile>;

const RelayFacts = Profile.extend({
  link: Presence,
  stock: z.boolean(),
  /** Its snapshot has come over a link that is still up. */
  heard: z.boolean(),
  /** And so has everything since. */
  settled: z.boolean(),
  /** It reported more than its master keeps. */
  cut: z.boolean(),
});
export type RelayFacts = z.infer<typeof RelayFacts>;

export const Entry = z.object({
  accepted: finger,
  pending: finger,
  rejected: finger,
  denied: finger,
  minion: Presence.optional(),
  relay: RelayFacts.optional(),
  /** For a minion behind a relay that does not report: the day on which it was last heard of, from 1970. */
  seen: count.optional(),
});
export type Entry = z.infer<typeof Entry>;

/** A message on the map lane. Nil removes an entry. */
export const Report = z.object({
  /** The entries from a report that begins a snapshot to one that ends it replace all others. */
  begins: z.boolean(),
  ends: z.boolean(),
  /** The relay has more to tell, or no credit left with which to say so. */
  more: z.boolean(),
  unlisted: count,
  entries: z.array(z.tuple([z.string(), Entry.nullable()], z.unknown())),
});
export type Report = z.infer<typeof Report>;

export const reportsItself = ({ protocol = 0 }: Profile): boolean => protocol >= 2;

/** `place` is empty for one of this master's own ids. */
export function splitName(name: string): [place: string, id: string] {
  const at = name.lastIndexOf("/");
  return [name.slice(0, Math.max(0, at)), name.slice(at + 1)];
}

// msgpackr's types omit `skipValues`.
const sparse = new Packr({ useRecords: false, variableMapSize: true, skipValues: [undefined] } as Options);

/** Leaves out fields that are undefined. */
export const packSparse = (value: unknown): Buffer => packWith(sparse, value);
