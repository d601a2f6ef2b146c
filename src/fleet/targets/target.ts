/** A job's target, as its minions would read it. They decide, so their matchers are the model, not the master's. */
import type { Fields } from "../../wire/fields.ts";
import type { DataKind } from "../minion-data.ts";
import { type KnownBehind, type SaltTarget, withoutRelayTerms } from "./behind.ts";
import { type RelayTerm, readCompound } from "./compound.ts";
import { Exhausted } from "./effort.ts";
import { quoted, TargetError } from "./errors.ts";
import { all, always, oneOf, type Subject, type Test, type Verdict } from "./logic.ts";
import { DELIMITED_TYPES } from "./match-call.ts";
import { type Dict, decodeValue } from "./python-values.ts";
import { EVERY, isPatternType, Terms } from "./terms.ts";
import { wordsOf } from "./words.ts";

export { matchCall } from "./match-call.ts";
export { expandNodegroups } from "./nodegroups.ts";
export { type KnownBehind, type SaltTarget, TargetError };

/** Salt has matchers for these too. */
const UNJUDGED_TYPES = ["range", "data", "cache", "compound_pillar_exact", "resource", "managing_minion"];
/** If less data than this is too much for a pattern, the pattern is to blame. */
const SMALL_DATA_BYTES = 1024;

/** Packed maps, which need to hold only what the target `needs`. */
export type PackedData = Partial<Record<DataKind, Buffer | undefined>>;

/**
 * Throws a `TargetError` for a target that no stock minion would run, so it suits a job from a master above. One that
 * Brine cannot judge leaves every minion `untold`.
 */
export const targetOf = (job: Fields): Target => new Target(job, new Terms(false));

/** For a job that begins here. It also throws for the mistakes that stock minions pass over in silence. */
export function checkTarget(job: Fields): void {
  // Any list is sound, and a long one is costly to read.
  if (job.text("tgt_type") !== "list" || job.kind("tgt") !== "array") new Target(job, new Terms(true));
}

export class Target {
  /** If it is given, no other id can match. */
  readonly ids: ReadonlySet<string> | undefined;
  /** The kinds of data that it reads, each with its top-level fields, or with none if it may read any. */
  readonly needs: [DataKind, string[] | undefined][];
  private readonly test: Test;
  private words: string[] = [];
  private relayTerms: RelayTerm[] = [];

  constructor(
    job: Fields,
    private readonly terms: Terms,
  ) {
    const test = this.read(job);
    this.test = terms.doubtful ? all([test, always(undefined)], terms.effort) : test;
    this.ids = test.within && unionOf(test.within);
    this.needs = [...terms.needs].map(([kind, fields]) => [
      kind,
      fields.has(EVERY) ? undefined : ([...fields] as string[]),
    ]);
  }

  /** The work of the last `judge`. */
  get steps(): number {
    return this.terms.effort.steps;
  }

  /** Takes a few milliseconds at most, and throws a `TargetError` if that is not enough. */
  judge(id: string, path: readonly string[], data?: PackedData): Verdict {
    const { effort } = this.terms;
    effort.steps = 0;
    try {
      const subject: Subject = { id, path };
      if (data?.grains) subject.grains = decodeValue(data.grains, effort) as Dict;
      if (data?.pillar) subject.pillar = decodeValue(data.pillar, effort) as Dict;
      return this.test.judge(subject);
    } catch (error) {
      if (!(error instanceof Exhausted)) throw error;
      if (data && sizeOf(data) > SMALL_DATA_BYTES) return undefined;
      throw new TargetError(
        `the target takes too long to match against the minion ${quoted(id)}; simplify its patterns`,
      );
    }
  }

  /**
   * Undefined if the target is fit for stock minions as it stands. `path` leads to this master, and ends with it.
   * `known` must include this master's own minions.
   */
  inSaltTerms(path: readonly string[], known: () => KnownBehind[]): SaltTarget | undefined {
    if (this.relayTerms.length === 0) return undefined;
    return withoutRelayTerms(this.words, this.relayTerms, path, known);
  }

  private read(job: Fields): Test {
    const { terms } = this;
    const type = job.text("tgt_type") ?? "glob";
    if (type === "compound") {
      this.words = wordsOf(job.value("tgt"));
      const { test, relayTerms } = readCompound(this.words, terms);
      this.relayTerms = relayTerms;
      return test;
    }
    if (isPatternType(type)) return readPlain(type, job, terms);
    // A site can give its minions matchers of its own.
    if (!UNJUDGED_TYPES.includes(type)) terms.tolerate(`${quoted(type)} is not a type of target`);
    return terms.unjudged();
  }
}

export const sizeOf = ({ grains, pillar }: PackedData): number => (grains?.length ?? 0) + (pillar?.length ?? 0);

function readPlain(type: string, job: Fields, terms: Terms): Test {
  if (type === "list" && job.kind("tgt") === "array") {
    const ids = new Set<string>();
    for (const id of job.value("tgt") as unknown[]) {
      if (typeof id === "string") ids.add(id);
      else if (id instanceof Buffer) ids.add(id.toString());
    }
    return oneOf(ids);
  }
  const text = job.text("tgt");
  if (text === undefined) throw new TargetError(`a ${type} target must be text`);
  const delimiter = DELIMITED_TYPES.has(type) && job.has("delimiter") ? (job.text("delimiter") ?? "") : undefined;
  if (delimiter === "") throw new TargetError("the delimiter must be one or more characters");
  try {
    return terms.build(type, text, delimiter);
  } catch (error) {
    if (!(error instanceof TargetError)) throw error;
    throw new TargetError(`the ${type} target ${quoted(text)} is malformed: ${error.message}`);
  }
}

function unionOf(sets: readonly ReadonlySet<string>[]): ReadonlySet<string> | undefined {
  if (sets.length === 1) return sets[0];
  const union = new Set<string>();
  for (const set of sets) for (const id of set) union.add(id);
  return union;
}
