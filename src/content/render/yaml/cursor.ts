import { TemplateError } from "../../jinja/failures.ts";

/** Its line is that of the YAML, which a template may have made, so the place in a file is still to be given. */
export class YamlProblem extends TemplateError {
  constructor(
    readonly slip: string,
    readonly yamlLine: number,
  ) {
    super(`line ${yamlLine} of the YAML cannot be read: ${slip}`);
  }
}

/** A place in a YAML text whose lines all end in a bare line feed. */
export class Cursor {
  at = 0;
  /** Where the line that `at` is on begins. */
  lineAt = 0;

  constructor(readonly text: string) {}

  /** Empty at the end. */
  get next(): string {
    return this.text.charAt(this.at);
  }

  get column(): number {
    return this.at - this.lineAt;
  }

  get startsLine(): boolean {
    let at = this.lineAt;
    while (at < this.at && this.text[at] === " ") at++;
    return at === this.at;
  }

  /** Whether the text ends here, or `---` or `...` ends the document. */
  get isAtEnd(): boolean {
    if (this.at >= this.text.length) return true;
    if (this.at !== this.lineAt) return false;
    return (this.text.startsWith("---", this.at) || this.text.startsWith("...", this.at)) && this.isBlankAfter(3);
  }

  isBlankAfter(count: number): boolean {
    const character = this.text.charAt(this.at + count);
    return character === " " || character === "\n" || character === "" || character === "\t";
  }

  /** Whether `sign` is next and stands alone, as the `-` of a list does. */
  sees(sign: string): boolean {
    return this.next === sign && this.isBlankAfter(1);
  }

  /** Moves past what a sticky pattern matches on this line. */
  take(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    return pattern.test(this.text) ? this.takeTo(pattern.lastIndex) : "";
  }

  takeRestOfLine(): string {
    const end = this.text.indexOf("\n", this.at);
    return this.takeTo(end < 0 ? this.text.length : end);
  }

  passLineBreak(): void {
    this.lineAt = ++this.at;
  }

  skipBlanks(): void {
    while (this.next === " " || this.next === "\t") this.at++;
  }

  /** Skips spaces, comments and line breaks. libyaml takes no tab where a key could begin, outside brackets. */
  skip(tabs: "nowhere" | "on this line" | "anywhere"): void {
    const { lineAt } = this;
    for (;;) {
      const { next } = this;
      if (next === " ") this.at++;
      else if (next === "\n") this.passLineBreak();
      else if (next === "#") this.takeRestOfLine();
      else if (next !== "\t") return;
      else if (tabs === "anywhere" || (tabs === "on this line" && lineAt === this.lineAt)) this.at++;
      else this.failOnTab();
    }
  }

  failOnTab(): never {
    this.fail("a tab is used to indent");
  }

  /** `problem` must not quote the text, which may be secret. */
  fail(problem: string, at = this.at): never {
    throw new YamlProblem(problem, this.text.slice(0, at).split("\n").length);
  }

  private takeTo(end: number): string {
    const taken = this.text.slice(this.at, end);
    this.at = end;
    return taken;
  }
}
