/** Tests of a minion, and their logic of three values. */
import type { DataKind } from "../minion-data.ts";
import type { Effort } from "./effort.ts";
import type { Dict } from "./python-values.ts";

/** Undefined if there is no telling. */
export type Verdict = boolean | undefined;

export interface Subject extends Partial<Record<DataKind, Dict | undefined>> {
  id: string;
  /** The relays on the way to it, the highest first. */
  path: readonly string[];
}

export interface Test {
  judge(subject: Subject): Verdict;
  /** If they are given, only an id that is in one of these can pass. */
  within?: readonly ReadonlySet<string>[] | undefined;
}

const STEPS_PER_TEST = 3;

export const always = (verdict: Verdict): Test => ({ judge: () => verdict });

export const oneOf = (ids: ReadonlySet<string>): Test => ({ judge: ({ id }) => ids.has(id), within: [ids] });

export function not(test: Test): Test {
  return {
    judge(subject) {
      const verdict = test.judge(subject);
      return verdict === undefined ? undefined : !verdict;
    },
  };
}

function decidedBy(decisive: boolean, tests: Test[], effort: Effort): Test["judge"] {
  return (subject) => {
    let verdict: Verdict = !decisive;
    for (const test of tests) {
      effort.spend(STEPS_PER_TEST);
      const each = test.judge(subject);
      if (each === decisive) return decisive;
      if (each === undefined) verdict = undefined;
    }
    return verdict;
  };
}

export function all(tests: Test[], effort: Effort): Test {
  const sizeOf = (sets: Test["within"]): number => sets?.reduce((sum, { size }) => sum + size, 0) ?? Infinity;
  const smallest = tests.reduce((best, test) => (sizeOf(test.within) < sizeOf(best.within) ? test : best));
  return tests.length === 1 ? smallest : { judge: decidedBy(false, tests, effort), within: smallest.within };
}

export function any(tests: Test[], effort: Effort): Test {
  const within = tests.every((test) => test.within) ? tests.flatMap((test) => test.within ?? []) : undefined;
  return tests.length === 1 ? (tests[0] as Test) : { judge: decidedBy(true, tests, effort), within };
}
