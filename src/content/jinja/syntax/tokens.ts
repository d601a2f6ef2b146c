import { TemplateError, Unsupported } from "../failures.ts";
import type { Constant } from "./tree.ts";

export interface Token {
  /** A tag's marks are `{%`, `%}`, `{{` and `}}`, however the site spells them. */
  kind: "text" | "mark" | "name" | "operator" | "literal" | "end";
  text: string;
  value?: Constant;
  line: number;
}

/** Python refuses the code that Jinja makes of much more. */
const NESTING_MAX = 60;

export class Tokens {
  private at = 0;
  private nesting = 0;

  /** The last must be the end. */
  constructor(private readonly tokens: Token[]) {}

  get current(): Token {
    return this.tokens[this.at] as Token;
  }

  next(): Token {
    const { current } = this;
    if (current.kind !== "end") this.at++;
    return current;
  }

  /** Whether these words, operators or marks come next. */
  sees(...texts: string[]): boolean {
    return texts.every((text, ahead) => {
      const token = this.tokens[this.at + ahead];
      return token?.text === text && token.kind !== "text";
    });
  }

  seesOneOf<Text extends string>(texts: readonly Text[]): Text | undefined {
    return texts.find((text) => this.sees(text));
  }

  skip(...texts: string[]): boolean {
    const seen = this.sees(...texts);
    if (seen) this.at += texts.length;
    return seen;
  }

  skipOneOf<Text extends string>(texts: readonly Text[]): Text | undefined {
    return texts.find((text) => this.skip(text));
  }

  expect(text: string): void {
    if (!this.skip(text)) this.expected(`'${text}'`);
  }

  name(): string {
    return this.current.kind === "name" ? this.next().text : this.expected("a name");
  }

  /** Reads items with commas between them, and then `close`. */
  listed<Item>(close: string, item: () => Item, trailingComma = true): Item[] {
    const items: Item[] = [];
    while (!this.skip(close)) {
      if (items.length > 0) this.expect(",");
      if (trailingComma && this.skip(close)) break;
      items.push(item());
    }
    return items;
  }

  nested<Node>(read: () => Node): Node {
    if (++this.nesting > NESTING_MAX) this.decline(`nesting over ${NESTING_MAX} deep`);
    const node = read();
    this.nesting--;
    return node;
  }

  expected(what: string): never {
    const { kind, text } = this.current;
    // A literal may be a secret.
    const found = kind === "end" ? "the end of the file" : kind === "literal" ? "a literal" : `'${text}'`;
    return this.fail(`expected ${what}, found ${found}`);
  }

  fail(problem: string): never {
    throw new TemplateError(problem, undefined, this.current.line);
  }

  decline(feature: string): never {
    throw new Unsupported(feature, undefined, this.current.line);
  }
}
