/**
 * PyYAML lets `[...]`, `{...}` and quoted strings continue at any indentation, and real configs rely on it.
 * The `yaml` library keeps to the standard, so such lines are indented for it. No line changes its number.
 */
import { CST, Lexer, parseDocument } from "yaml";

const MARKERS: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];

/** The start and end of each bracket and quoted string, with how deep in brackets the text after it is. */
function* delimited(text: string): Generator<{ start: number; end: number; depth: number }> {
  let end = 0;
  let depth = 0;
  let previous = "";
  for (const token of new Lexer().lex(text)) {
    const start = end;
    if (!MARKERS.includes(token)) end += token.length;
    if (previous !== CST.SCALAR && /^["'[\]{}]/.test(token)) {
      if (token === "[" || token === "{") depth++;
      if (token === "]" || token === "}") depth--;
      yield { start, end, depth };
    }
    previous = token;
  }
}

/** The collection or string that `text` opens with. At the top of a document it may be indented anyhow. */
function leadingValue(text: string): string {
  return text.slice(0, delimited(text).find(({ depth }) => depth === 0)?.end ?? 0);
}

/** A forgotten quote also seems to span lines, but the rest of its last line gives it away. */
function isWhole(value: string, rest: string): boolean {
  return /^[ \t]*(#|\n|$)/.test(rest) && parseDocument(value, { uniqueKeys: false }).errors.length === 0;
}

function indentFirst(text: string): string | undefined {
  let done = 0;
  for (const { start } of delimited(text)) {
    if (start < done) continue;
    const value = leadingValue(text.slice(start));
    done = start + value.length;
    const column = start - text.lastIndexOf("\n", start) - 1;
    const indented = value.replace(/\n */g, (margin) => margin.padEnd(column + 2));
    const rest = text.slice(done);
    if (indented !== value && isWhole(value, rest)) return text.slice(0, start) + indented + rest;
  }
  return undefined;
}

export function indentContinuations(text: string): string {
  // What follows a line that is too shallow is lexed wrongly, so each repair starts a new pass.
  let repaired = text;
  for (let next = indentFirst(text); next !== undefined; next = indentFirst(next)) repaired = next;
  return repaired;
}
