import type { Fields } from "../../wire/fields.ts";
import { compileGlob } from "../../wire/glob.ts";
import { PeerError } from "../../wire/peer-error.ts";

/** A target that is malformed. The message points at the mistake. */
export class TargetError extends PeerError {}

/** A target as a stock minion understands it. */
export interface SaltTarget {
  tgt: unknown;
  tgt_type: string;
}

/** The minions that are known to be behind a relay which cannot be told about relays in a target. */
export interface KnownBehind {
  /** The relays on the way to them, the highest first. */
  path: readonly string[];
  ids: Iterable<string>;
}

export interface Target {
  /** If it is given, no other id can match. */
  readonly ids: ReadonlySet<string> | undefined;
  readonly matchesId: ((id: string) => boolean) | undefined;
  /** Undefined if the target is fit for stock minions as it stands. `path` leads to this master, and ends with it. */
  inSaltTerms(path: readonly string[], behind: () => KnownBehind[]): SaltTarget | undefined;
}

/** Gives the same job if its target names no nodegroup. */
export function expandNodegroups(job: Fields, _nodegroups: Record<string, unknown>): Fields {
  return job;
}

/** The call that asks a minion whether it matches a job's target, which must be in Salt's terms. */
export function matchCall(_job: Fields): { fun: string; arg: unknown[] } | undefined {
  return undefined;
}

/** Throws a `TargetError`. A target that is sound, but that Brine cannot judge, leaves every minion `untold`. */
export function targetOf(job: Fields): Target {
  const type = job.text("tgt_type") ?? "glob";
  const text = job.text("tgt");
  const inSaltTerms = () => undefined;
  if (type === "glob" && text !== undefined) return { ids: undefined, matchesId: compileGlob(text), inSaltTerms };
  const listed = type === "list" && (text?.split(",") ?? job.value("tgt"));
  if (!Array.isArray(listed)) return { ids: undefined, matchesId: undefined, inSaltTerms };
  const ids = new Set(listed.filter((id) => typeof id !== "object" || id instanceof Buffer).map(String));
  return { ids, matchesId: (id) => ids.has(id), inSaltTerms };
}
