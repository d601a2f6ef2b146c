/** Reads a pattern as Python's `re` does. Throws a `TargetError` for what it refuses, and `Unjudgeable` for the rare. */
import { codeOf } from "../../../wire/code-ranges.ts";
import { Unjudgeable } from "../errors.ts";
import { NEWLINE, PLACES, readEscape, readSet, testFor } from "./characters.ts";
import { Cursor } from "./cursor.ts";
import { type Node, widthOf } from "./tree.ts";

const DEPTH_MAX = 100;
const COUNT_LIMIT = 2 ** 32 - 1;
const ESCAPED_PLACES = Object.entries({ A: PLACES.start, Z: PLACES.end, b: PLACES.boundary, B: PLACES.inside });

export interface Parsed {
  tree: Node;
  groups: number;
  /** The numbers of the groups that have names. */
  names: ReadonlyMap<string, number>;
}

export function parseRegex(pattern: string): Parsed {
  return new Parser(new Cursor(pattern)).whole();
}

class Parser {
  /** The letters of those that are on. */
  private flags = "";
  private depth = 0;
  private groups = 0;
  private readonly closed = new Set<number>();
  private readonly names = new Map<string, number>();

  constructor(private readonly cursor: Cursor) {}

  whole(): Parsed {
    const { cursor } = this;
    for (let added: string | undefined = ""; added !== undefined; added = cursor.take(/\(\?([imsxu]+)\)/y)?.[1]) {
      this.flags = changed(this.flags, added, "");
      this.skipComments();
    }
    const tree = this.choice();
    if (!cursor.ended) cursor.fail('a ")" that closes nothing', cursor.at);
    return { tree, groups: this.groups, names: this.names };
  }

  private choice(): Node {
    const parts = [this.sequence()];
    while (this.cursor.skip("|")) parts.push(this.sequence());
    return { kind: "choice", parts };
  }

  private sequence(): Node {
    const { cursor } = this;
    const parts: Node[] = [];
    for (this.skipComments(); !(cursor.ended || cursor.sees("|") || cursor.sees(")")); this.skipComments()) {
      const start = cursor.at;
      const counts = this.counts();
      if (!counts) {
        parts.push(this.atom());
        continue;
      }
      const body = parts.pop();
      if (!body || body.kind === "place") return cursor.fail("nothing to repeat", start);
      if (body.kind === "repeat") cursor.fail("a repeat of a repeat", start);
      // Possessive repeats came with Python 3.11, and have changed since.
      if (cursor.sees("+")) throw new Unjudgeable();
      parts.push({ kind: "repeat", body, ...counts, lazy: cursor.skip("?") });
    }
    return { kind: "sequence", parts };
  }

  private skipComments(): void {
    const { cursor } = this;
    for (;;) {
      const start = cursor.at;
      if (cursor.skip("(?#")) this.skipPast(")") || cursor.fail("a comment that is never closed", start);
      else if (!this.flags.includes("x")) return;
      else if (cursor.skip("#")) this.skipPast("\n");
      else if (!cursor.take(/[ \t-\r]+/y)) return;
    }
  }

  private skipPast(end: string): boolean {
    const { cursor } = this;
    while (!cursor.ended) {
      if (cursor.skip(end)) return true;
      if (cursor.skip("\\") && cursor.ended) cursor.fail("a backslash with nothing after it", cursor.at - 1);
      cursor.character();
    }
    return false;
  }

  private counts(): { min: number; max: number } | undefined {
    const start = this.cursor.at;
    const [sign, low, high = low] = this.cursor.take(/[*+?]|\{(?!\})(\d*)(?:,(\d*))?\}/y) ?? [];
    if (sign === undefined) return undefined;
    if (low === undefined) return { min: sign === "+" ? 1 : 0, max: sign === "?" ? 1 : Infinity };
    const [min, max] = [Number(low), high ? Number(high) : Infinity];
    const fits = min <= max && Math.max(min, Number(high)) < COUNT_LIMIT;
    return fits ? { min, max } : this.cursor.fail("impossible counts", start);
  }

  private atom(): Node {
    const { cursor, flags } = this;
    const [ignoreCase, lines, dotAll] = [flags.includes("i"), flags.includes("m"), flags.includes("s")];
    if (cursor.skip("(")) return this.group(cursor.at - 1);
    if (cursor.skip("\\")) return this.escape(cursor.at - 1);
    if (cursor.skip("^")) return { kind: "place", test: lines ? PLACES.lineStart : PLACES.start };
    if (cursor.skip("$")) return { kind: "place", test: lines ? PLACES.lineEnd : PLACES.lastLineEnd };
    if (cursor.skip(".")) return { kind: "character", test: (code) => dotAll || code !== NEWLINE };
    const test = cursor.skip("[") ? readSet(cursor, ignoreCase) : testFor(codeOf(cursor.character()), ignoreCase);
    return { kind: "character", test };
  }

  private escape(start: number): Node {
    const { cursor } = this;
    for (const [letter, test] of ESCAPED_PLACES) if (cursor.skip(letter)) return { kind: "place", test };
    // Only Python 3.14 knows it.
    if (cursor.sees("z")) throw new Unjudgeable();
    const number = cursor.take(/(?![0-7]{3})[1-9]\d?/y)?.[0];
    if (number) return this.reference(Number(number), start);
    return { kind: "character", test: testFor(readEscape(cursor), this.flags.includes("i")) };
  }

  private reference(number: number | undefined, start: number): Node {
    if (!number || !this.closed.has(number)) this.cursor.fail("a reference to no finished group", start);
    if (this.flags.includes("i")) throw new Unjudgeable();
    return { kind: "reference", number };
  }

  private group(start: number): Node {
    const { cursor } = this;
    if (!cursor.skip("?")) return this.capture(start);

    const [, name] = cursor.take(/P<([\p{XID_Start}_]\p{XID_Continue}*)>/uy) ?? [];
    if (name) {
      if (this.names.has(name)) cursor.fail("a group's name that is used twice", start);
      this.names.set(name, this.groups + 1);
      return this.capture(start);
    }
    const [, referred] = cursor.take(/P=([^)]+)\)/y) ?? [];
    if (referred) return this.reference(this.names.get(referred), start);

    const [look, behind] = cursor.take(/(<?)[=!]/y) ?? [];
    if (look) {
      const body = this.inside(start);
      const back = behind ? widthOf(body) : 0;
      if (Number.isNaN(back)) cursor.fail("a look-behind whose width varies", start);
      return { kind: "look", body, back, negated: look.endsWith("!") };
    }

    const [scoped, on = "", off = ""] = cursor.take(/([imsxu]*)(?:-([imsx]+))?:/y) ?? [];
    if (scoped && ![...off].some((flag) => on.includes(flag))) {
      return { kind: "group", number: undefined, body: this.inside(start, changed(this.flags, on, off)) };
    }
    // Conditions, atomic groups, and the flags for ASCII and templates.
    if (!scoped && cursor.take(/[(>]|[imsxu]*[at]/y)) throw new Unjudgeable();
    const late = !scoped && cursor.take(/[imsxu]+\)/y);
    return cursor.fail(late ? "flags that are not at the start" : 'a malformed "(?"', start);
  }

  private capture(start: number): Node {
    const number = ++this.groups;
    const body = this.inside(start);
    this.closed.add(number);
    return { kind: "group", number, body };
  }

  private inside(start: number, flags = this.flags): Node {
    if (++this.depth > DEPTH_MAX) throw new Unjudgeable();
    const outer = this.flags;
    this.flags = flags;
    const body = this.choice();
    this.flags = outer;
    this.depth--;
    return this.cursor.skip(")") ? body : this.cursor.fail('a "(" that is never closed', start);
  }
}

const changed = (flags: string, on: string, off: string): string =>
  [..."imsx"].filter((flag) => (flags + on).includes(flag) && !off.includes(flag)).join("");
