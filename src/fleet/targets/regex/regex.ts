/**
 * Python's `re.match`, by backtracking that counts its steps.
 *
 * The runtime's own engine cannot be interrupted: `(?:(a+)+b|a+c)` held it for a second on one id of 41 characters.
 * RE2 has no lookarounds. A worker with a deadline would refuse sound patterns on a busy machine, and could not run in
 * the simulator.
 */
import { type Effort, STEPS_MAX } from "../effort.ts";
import { Unjudgeable } from "../errors.ts";
import { parseRegex } from "./parse.ts";
import type { CharacterTest, Node, Repeat } from "./tree.ts";

/** Whether the rest of the pattern matches from this place on. */
export type Rest = (at: number) => boolean;

export interface Span {
  from: number;
  to: number | undefined;
}

const MATCHED: Rest = () => true;

/** Both this and the function that it gives may throw `Unjudgeable`. */
export function compileRegex(pattern: string, { spend }: Effort): (text: string) => boolean {
  const machine = new Machine(spend);
  const whole = machine.compile(parseRegex(pattern).tree, MATCHED, true);
  return (text) => {
    machine.load(text);
    try {
      return whole(0);
    } catch (error) {
      // A group that repeats thousands of times fills the stack.
      if (error instanceof RangeError) spend(STEPS_MAX);
      throw error;
    }
  };
}

export class Machine {
  text: number[] = [];
  /** The groups that are referred to, with the text that each has matched. */
  private readonly captures = new Map<number, Span>();
  /** The same for the groups that the caller wants to read. */
  readonly reported = new Map<number, Span>();

  constructor(private readonly spend: (steps: number) => void) {}

  load(text: string): void {
    this.spend(text.length + this.captures.size);
    this.text = [];
    for (let at = 0; at < text.length; at++) {
      const code = text.codePointAt(at) as number;
      if (code > 0xffff) at++;
      this.text.push(code);
    }
    this.forget();
  }

  /** A match that succeeds leaves its groups behind. */
  forget(): void {
    if (this.captures.size > 0) for (const capture of this.captures.values()) capture.to = undefined;
    if (this.reported.size > 0) for (const capture of this.reported.values()) capture.to = undefined;
  }

  /** `once` is false within a repeat or a lookaround, where what a group captures depends on Python's release. */
  compile(node: Node, rest: Rest, once: boolean): Rest {
    const { spend } = this;
    switch (node.kind) {
      case "character":
        return (at) => this.fits(node.test, at) && rest(at + 1);
      case "place":
        return (at) => {
          spend(1);
          return node.test(this.text, at) && rest(at);
        };
      case "sequence":
        return node.parts.reduceRight((later, part) => this.compile(part, later, once), rest);
      case "choice": {
        const options = node.parts.map((part) => this.compile(part, rest, once));
        if (options.length === 1) return options[0] as Rest;
        return (at) => {
          spend(options.length);
          for (const option of options) if (option(at)) return true;
          return false;
        };
      }
      case "look": {
        const body = this.compile(node.body, MATCHED, false);
        return (at) => {
          spend(1);
          return (at >= node.back && body(at - node.back)) !== node.negated && rest(at);
        };
      }
      case "group":
        return this.group(node.number, node.body, rest, once);
      case "reference":
        return this.reference(node.number, rest);
      case "repeat":
        return node.body.kind === "character" ? this.run(node, node.body.test, rest) : this.loop(node, rest);
    }
  }

  private fits(test: CharacterTest, at: number): boolean {
    this.spend(1);
    return at < this.text.length && test(this.text[at] as number);
  }

  /** A pattern is compiled from its end, so the references to a group have been seen by now. */
  private group(number: number | undefined, body: Node, rest: Rest, once: boolean): Rest {
    if (!once && this.captures.has(number ?? 0)) throw new Unjudgeable();
    const capture = this.captures.get(number ?? 0) ?? this.reported.get(number ?? 0);
    if (!capture) return this.compile(body, rest, once);
    let openedAt = 0;
    const close: Rest = (at) => {
      this.spend(1);
      const { from, to } = capture;
      capture.from = openedAt;
      capture.to = at;
      if (rest(at)) return true;
      capture.from = from;
      capture.to = to;
      return false;
    };
    const inside = this.compile(body, close, once);
    return (at) => {
      const earlier = openedAt;
      openedAt = at;
      if (inside(at)) return true;
      openedAt = earlier;
      return false;
    };
  }

  private reference(number: number, rest: Rest): Rest {
    const capture = this.captures.get(number) ?? this.reported.get(number) ?? { from: 0, to: undefined };
    this.captures.set(number, capture);
    return (at) => {
      const { from, to } = capture;
      if (to === undefined) return false;
      this.spend(1 + to - from);
      for (let offset = 0; from + offset < to; offset++) {
        if (this.text[from + offset] !== this.text[at + offset]) return false;
      }
      return rest(at + to - from);
    };
  }

  /** A repeat of one character needs no stack. */
  private run({ min, max, lazy }: Repeat, test: CharacterTest, rest: Rest): Rest {
    return (at) => {
      let longest = 0;
      while (longest < max && this.fits(test, at + longest)) longest++;
      for (let tried = 0; tried <= longest - min; tried++) {
        this.spend(1);
        if (rest(at + (lazy ? min + tried : longest - tried))) return true;
      }
      return false;
    };
  }

  private loop({ body, min, max, lazy }: Repeat, rest: Rest): Rest {
    let rounds = 0;
    let roundAt = -1;
    const enter = (next: Rest, at: number, count: number, begun: number): boolean => {
      this.spend(2);
      const outerRounds = rounds;
      const outerAt = roundAt;
      rounds = count;
      roundAt = begun;
      const matched = next(at);
      rounds = outerRounds;
      roundAt = outerAt;
      return matched;
    };
    // A round that matched nothing is the last.
    const another: Rest = (at) => rounds < max && at !== roundAt && enter(round, at, rounds + 1, at);
    const decide: Rest = (at) => {
      if (rounds < min) return enter(round, at, rounds + 1, at);
      return lazy ? rest(at) || another(at) : another(at) || rest(at);
    };
    const round = this.compile(body, decide, false);
    return (at) => enter(decide, at, 0, -1);
  }
}
