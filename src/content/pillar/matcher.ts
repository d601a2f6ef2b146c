/** Judges the targets of a top file for one minion at a time, with the tests that judge the targets of jobs. */
import { readCompound } from "../../fleet/targets/compound.ts";
import { type Effort, Exhausted } from "../../fleet/targets/effort.ts";
import { FalseTerm, quoted, TargetError } from "../../fleet/targets/errors.ts";
import { always, type Subject, type Test } from "../../fleet/targets/logic.ts";
import { isPatternType, Terms } from "../../fleet/targets/terms.ts";
import { splitWords } from "../../fleet/targets/words.ts";
import type { Value } from "../../python/value.ts";
import { unsupported } from "../jinja/failures.ts";
import { spend } from "../jinja/limits.ts";
import { withNodegroups } from "./nodegroups.ts";

/** A top file may make its targets from grains, so there is no end to them. */
const CHARACTERS_KEPT_MAX = 256 * 1024;
const CHARACTERS_PER_ENTRY = 16;
/** A step of a render takes about as long as so many of a match. */
const STEPS_PER_RENDER_STEP = 8;

/** Salt's modules for what is built in. */
export const MATCHER_MODULES = [
  "confirm_top",
  ..."compound glob pcre list grain grain_pcre pillar pillar_pcre pillar_exact ipcidr nodegroup"
    .split(" ")
    .map((type) => `${type}_match`),
];

interface Compiled {
  test: Test;
  effort: Effort;
}

export class TopMatcher {
  private readonly compiled = new Map<string, Compiled>();
  private charactersKept = 0;

  constructor(private readonly nodegroups: Record<string, unknown>) {}

  /** Declines whatever Salt might judge otherwise, or fail on. */
  matches(type: string, target: string, subject: Subject): boolean {
    // Salt looks for an id in a list as text, commas and all.
    const unsure = subject.id.includes(",") && target.includes(subject.id);
    const verdict = unsure ? undefined : this.judge(type, target, subject);
    return verdict ?? unsupported(`matching the ${type} target ${quoted(target)}`);
  }

  /** For `salt['match.*']`. Which pillar those functions see differs between Salt's releases. */
  matchesInTemplate(type: string, target: Value, subject: Subject): boolean {
    if (typeof target !== "string") unsupported(`a ${type} target that is not text`);
    return this.matches(type, target, subject.pillar?.size ? { ...subject, pillar: undefined } : subject);
  }

  private judge(type: string, target: string, subject: Subject): boolean | undefined {
    try {
      const { test, effort } = this.testFor(type, target);
      effort.steps = 0;
      const verdict = test.judge(subject);
      spend(1 + effort.steps / STEPS_PER_RENDER_STEP);
      return verdict;
    } catch (error) {
      if (error instanceof Exhausted) return undefined;
      if (error instanceof TargetError)
        unsupported(`the malformed ${type} target ${quoted(target)} (${error.message})`);
      throw error;
    }
  }

  private testFor(type: string, target: string): Compiled {
    if (this.charactersKept > CHARACTERS_KEPT_MAX) {
      this.compiled.clear();
      this.charactersKept = 0;
    }
    return this.compiled.getOrInsertComputed(`${type.length} ${type}${target}`, () => {
      this.charactersKept += CHARACTERS_PER_ENTRY + target.length;
      const terms = new Terms(false);
      const test = this.read(type, target, terms);
      return { test: terms.doubtful ? always(undefined) : test, effort: terms.effort };
    });
  }

  private read(type: string, target: string, terms: Terms): Test {
    if (type === "compound" || type === "nodegroup") {
      const words = withNodegroups(type === "compound" ? splitWords(target) : [`N@${target}`], this.nodegroups);
      if (words.length === 0) return always(false);
      const { test, relayTerms } = readCompound(words, terms);
      // To Salt, `B@` is part of a glob.
      return relayTerms.length > 0 ? terms.unjudged() : test;
    }
    try {
      return isPatternType(type) ? terms.build(type, target) : terms.unjudged();
    } catch (error) {
      if (error instanceof FalseTerm) return always(false);
      throw error;
    }
  }
}
