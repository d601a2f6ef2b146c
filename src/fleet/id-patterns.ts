/** The lines of an autosign or autoreject file. Salt tries each as a glob, and then as a regular expression. */
import { compileGlob } from "../wire/glob.ts";
import { Effort, Exhausted } from "./targets/effort.ts";
import { TargetError, Unjudgeable } from "./targets/errors.ts";
import type { Pacer } from "./targets/pacer.ts";
import { compileRegex } from "./targets/regex/regex.ts";

/** Nothing in it is special but the dot. */
const HOST_NAME = /^[\w.@:-]+$/;
const COMPILE_STEPS_PER_CHARACTER = 200;
const STEPS_PER_NAME = 5;

type Test = (id: string) => boolean;

export class IdPatterns {
  private readonly effort = new Effort();
  /** By length. A file may list a whole fleet, which is too much to compile. */
  private readonly names: Map<number, string[]>;
  private readonly patterns: { line: string; test?: Test }[];

  /** Salt does not group a line, so its `a|b` matches whatever begins with `a`. That is kept only if `loosely`. */
  constructor(
    lines: string[],
    private readonly loosely: boolean,
    private readonly pacer: Pacer,
  ) {
    const { names = [], patterns = [] } = Object.groupBy(lines, (line) =>
      HOST_NAME.test(line) ? "names" : "patterns",
    );
    this.names = Map.groupBy(names, ({ length }) => length);
    this.patterns = patterns.map((line) => ({ line }));
  }

  /** Throws if no line matches and one cannot be judged, since a stranger can choose an id that makes it slow. */
  async match(id: string): Promise<boolean> {
    const { effort, pacer } = this;
    const names = this.names.get(id.length) ?? [];
    if (pacer.spent) await pacer.pause();
    pacer.spend(names.length * STEPS_PER_NAME);
    if (names.some((name) => sameButForDots(name, id))) return true;

    let unjudged: string | undefined;
    for (const pattern of this.patterns) {
      if (pacer.spent) await pacer.pause();
      effort.steps = 0;
      try {
        pattern.test ??= this.compile(pattern.line);
        if (pattern.test(id)) return true;
      } catch (error) {
        if (!(error instanceof Exhausted || error instanceof Unjudgeable)) throw error;
        unjudged = pattern.line;
      } finally {
        pacer.spend(effort.steps + STEPS_PER_NAME);
      }
    }
    if (unjudged !== undefined) throw new Error(`the line "${unjudged}" cannot be judged for this id`);
    return false;
  }

  private compile(line: string): Test {
    this.pacer.spend(line.length * COMPILE_STEPS_PER_CHARACTER);
    const glob = compileGlob(line);
    let regex: Test | undefined;
    return (id) => {
      if (glob(id)) return true;
      regex ??= this.regexOf(line);
      return regex(id);
    };
  }

  private regexOf(line: string): Test {
    try {
      const loose = compileRegex(`\\A${line}\\Z`, this.effort);
      return this.loosely ? loose : compileRegex(`(?:${line})\\Z`, this.effort);
    } catch (error) {
      // Such as `*.example.com`, which is only a glob.
      if (error instanceof TargetError) return () => false;
      throw error;
    }
  }
}

function sameButForDots(name: string, id: string): boolean {
  for (let at = 0; at < name.length; at++) if (name[at] !== id[at] && name[at] !== ".") return false;
  return true;
}
