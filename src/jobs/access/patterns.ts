/** The patterns in rules. Callers choose the text, so the work of matching it is limited. */
import { Effort, Exhausted } from "../../fleet/targets/effort.ts";
import { TargetError, Unjudgeable } from "../../fleet/targets/errors.ts";
import { decodeValue, textOfValue } from "../../fleet/targets/python-values.ts";
import { compileRegex } from "../../fleet/targets/regex/regex.ts";
import { compileGlob } from "../../wire/glob.ts";
import { quoted, Refused } from "./refused.ts";

/** It takes a name, or a packed value as Python would print it. Where it cannot tell, it throws `Refused`. */
export type Pattern = (given: string | Buffer) => boolean;

export const isPlainName = (name: string): boolean => /^[\p{L}\p{N}_.@-]+$/u.test(name);

/** Those of one decision, which share a few milliseconds. */
export class Patterns {
  private readonly effort = new Effort();

  /** Like Python's `re.match`, it holds only the start of the text. Throws if it is malformed. */
  regex(source: string): Pattern {
    const { effort } = this;
    const matches = judged(source, () => compileRegex(source, effort));
    return (given) =>
      judged(source, () =>
        matches(typeof given === "string" ? given : textOfValue(decodeValue(given, effort), effort)),
      );
  }

  /** Salt would let `steve|fred` name `steven`, and `j.doe` name `jxdoe`. */
  namesUser(source: string, name: string): boolean {
    return isPlainName(source) ? source === name : this.globOrRegex(source, `(?:${source})\\Z`, name);
  }

  /** As widely as Salt reads it. */
  blacklists(source: string, name: string): boolean {
    return this.globOrRegex(source, `${source}\\Z`, name);
  }

  private globOrRegex(glob: string, regex: string, name: string): boolean {
    try {
      return compileGlob(glob)(name) || this.regex(regex)(name);
    } catch (error) {
      // Many a glob is no regular expression.
      if (error instanceof TargetError) return false;
      throw error;
    }
  }
}

function judged<Result>(source: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof Exhausted) throw new Refused(`the pattern ${quoted(source)} takes too long on this request`);
    if (error instanceof Unjudgeable) throw new Refused(`Brine cannot match ${quoted(source)} exactly as Salt does`);
    throw error;
  }
}
