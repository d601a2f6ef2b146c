/** Cuts a template into text and the tokens of its tags, and applies every rule about white space. */
import { fail, RenderFailure, unsupported } from "../failures.ts";
import type { Syntax } from "../options.ts";
import { SPACES, stripEnd } from "../values/characters.ts";
import { LITERAL, literalValue } from "./literals.ts";
import { type Token, Tokens } from "./tokens.ts";

const SPACE = `[${SPACES}]`;
const BLANK = `[${SPACES.replace("\n", "")}]`;
const SPACE_RUN = new RegExp(`${SPACE}+`, "y");
const NAME = /[a-z_]\w*/iy;
const OPERATOR = /\/\/|\*\*|[=!<>]=|[-+/*%~[\](){}<>=.:|,;]/y;

/** What ends each kind of tag, and the pattern that finds the start of any. */
function patternsOf(syntax: Syntax) {
  const { escape: quote } = RegExp;
  const blockStart = quote(syntax.block_start_string);
  const closing = (end: string): string => `\\+${end}|-${end}${SPACE}*|${end}${syntax.trim_blocks ? "\\n?" : ""}`;
  const blockEnd = quote(syntax.block_end_string);
  const printEnd = quote(syntax.variable_end_string);
  // The longest is tried first, and equals in this order.
  const starts: [name: string, mark: string, before?: string][] = [
    ["print", syntax.variable_start_string],
    ["line", syntax.line_statement_prefix, "(?<![^\\n])[ \\t\\v]*"],
    ["lineComment", syntax.line_comment_prefix, `(?<!${BLANK})${BLANK}*`],
    ["comment", syntax.comment_start_string],
    ["block", syntax.block_start_string],
  ];
  const tags = starts
    .filter(([, mark]) => mark)
    .sort(([, left], [, right]) => right.length - left.length)
    .map(([name, mark, before = ""]) => `${before}${quote(mark)}(?<${name}>[-+]?)`);
  const raw = `${blockStart}(?<raw>[-+]?)${SPACE}*raw${SPACE}*(?:-${blockEnd}${SPACE}*|${blockEnd})`;
  return {
    start: new RegExp([raw, ...tags].join("|"), "g"),
    print: new RegExp(`-${printEnd}${SPACE}*|${printEnd}`, "y"),
    block: new RegExp(closing(blockEnd), "y"),
    line: new RegExp(`${SPACE}*(?:\\n|$)`, "y"),
    comment: new RegExp(closing(quote(syntax.comment_end_string)), "g"),
    lineComment: /(?=\n|$)/g,
    raw: new RegExp(`${blockStart}([-+]?)${SPACE}*endraw${SPACE}*(?:${closing(blockEnd)})`, "g"),
  };
}

type Patterns = ReturnType<typeof patternsOf>;
type Tag = Exclude<keyof Patterns, "start">;

const knownPatterns = new WeakMap<Syntax, Patterns>();

class Lexer {
  readonly tokens: Token[] = [];
  private at = 0;
  private readonly patterns: Patterns;

  constructor(
    private readonly source: string,
    private readonly syntax: Syntax,
    public line: number,
  ) {
    this.patterns = knownPatterns.getOrInsertComputed(syntax, patternsOf);
  }

  run(): void {
    for (let start = this.find(this.patterns.start); start; start = this.find(this.patterns.start)) {
      const [tag, sign] = Object.entries(start.groups ?? {}).find(([, sign]) => sign !== undefined) as [Tag, string];
      this.textBefore(start, sign, tag !== "print");
      if (tag === "print") this.tag(tag, "{{", "}}");
      else if (tag === "block" || tag === "line") this.tag(tag, "{%", "%}");
      else this.verbatim(tag);
    }
    this.text(this.source.slice(this.at));
    this.moveTo(this.source.length);
    this.add("end", "");
  }

  private verbatim(tag: Tag): void {
    const end = this.find(this.patterns[tag]) ?? fail(`a ${tag === "raw" ? "raw block" : tag} is never closed`);
    if (tag === "raw") this.textBefore(end, end[1] ?? "", true);
    else this.moveTo(end.index + end[0].length);
  }

  private textBefore(mark: RegExpExecArray, sign: string, isBlock: boolean): void {
    const { source, at } = this;
    let text = source.slice(at, mark.index);
    if (sign === "-") {
      text = stripEnd(text);
    } else if (sign === "" && isBlock && this.syntax.lstrip_blocks) {
      const lineAt = text.lastIndexOf("\n") + 1;
      const startsLine = lineAt > 0 || at === 0 || source[at - 1] === "\n";
      if (startsLine && stripEnd(text.slice(lineAt)) === "") text = text.slice(0, lineAt);
    }
    this.text(text);
    this.moveTo(mark.index + mark[0].length);
  }

  private tag(tag: Tag, open: string, close: string): void {
    this.add("mark", open);
    // Within brackets, `}}` ends two dicts and not the tag. The parser sees to it that they pair up.
    let brackets = 0;
    for (let { line } = this; brackets > 0 || this.take(this.patterns[tag]) === undefined; { line } = this) {
      if (this.take(SPACE_RUN)) continue;
      const literal = this.take(LITERAL);
      if (literal) {
        const value = literalValue(literal, this.syntax.newline_sequence);
        this.tokens.push({ kind: "literal", text: "", value, line });
        continue;
      }
      const name = this.take(NAME);
      const text = name ?? this.take(OPERATOR) ?? this.stuck();
      if (!name) brackets += Number("([{".includes(text)) - Number(")]}".includes(text));
      this.add(name ? "name" : "operator", text);
    }
    this.add("mark", close);
  }

  private stuck(): never {
    const character = this.source[this.at] ?? fail("a tag is never closed");
    return character > "\x7f" ? unsupported("a name that is not ASCII") : fail(`unexpected ${character} in a tag`);
  }

  private text(text: string): void {
    if (text) this.add("text", text.replaceAll("\n", this.syntax.newline_sequence));
  }

  private add(kind: Token["kind"], text: string): void {
    this.tokens.push({ kind, text, line: this.line });
  }

  private find(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    return pattern.exec(this.source);
  }

  private take(sticky: RegExp): string | undefined {
    const text = this.find(sticky)?.[0];
    if (text) this.moveTo(this.at + text.length);
    return text;
  }

  private moveTo(end: number): void {
    for (; this.at < end; this.at++) if (this.source[this.at] === "\n") this.line++;
  }
}

export function tokenize(source: string, syntax: Syntax, firstLine: number): Tokens {
  const lines = source.replace(/\r\n?/g, "\n");
  const text = lines.endsWith("\n") && !syntax.keep_trailing_newline ? lines.slice(0, -1) : lines;
  const lexer = new Lexer(text, syntax, firstLine);
  try {
    lexer.run();
  } catch (error) {
    if (error instanceof RenderFailure) error.line = lexer.line;
    throw error;
  }
  return new Tokens(lexer.tokens);
}
