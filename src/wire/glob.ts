/** Shell-style patterns with Python's rules: `*` and `?` match any character, slashes too, and `[!...]` negates. */

const STAR = Symbol("*");
type Token = typeof STAR | ((character: string) => boolean);

function characterClass(body: string[]): Token {
  const negated = body[0] === "!";
  const ranges: [string, string][] = [];
  for (let at = negated ? 1 : 0; at < body.length; at++) {
    const low = body[at] as string;
    const high = body[at + 1] === "-" ? body[at + 2] : undefined;
    if (high !== undefined) at += 2;
    ranges.push([low, high ?? low]);
  }
  return (character) => ranges.some(([low, high]) => low <= character && character <= high) !== negated;
}

function tokenize(pattern: string): Token[] {
  const characters = [...pattern];
  const tokens: Token[] = [];
  for (let at = 0; at < characters.length; at++) {
    const literal = characters[at];
    // The first member of a class may itself be "]".
    const close = literal === "[" ? characters.indexOf("]", at + (characters[at + 1] === "!" ? 3 : 2)) : -1;
    if (close >= 0) {
      tokens.push(characterClass(characters.slice(at + 1, close)));
      at = close;
    } else if (literal === "*") {
      tokens.push(STAR);
    } else {
      tokens.push((character) => literal === "?" || character === literal);
    }
  }
  return tokens;
}

/** Backtracks to the latest star only, so no pattern takes exponential time as a regular expression can. */
function matchTokens(tokens: Token[], text: string[]): boolean {
  let next = 0;
  let star = -1;
  let starAt = 0;
  for (let at = 0; at < text.length; ) {
    const token = tokens[next];
    if (token === STAR) {
      star = next++;
      starAt = at;
      if (next === tokens.length) return true;
    } else if (token?.(text[at] as string)) {
      next++;
      at++;
    } else if (star >= 0) {
      next = star + 1;
      at = ++starAt;
    } else {
      return false;
    }
  }
  return tokens.slice(next).every((token) => token === STAR);
}

export function compileGlob(pattern: string): (text: string) => boolean {
  const wildAt = pattern.search(/[*?[]/);
  if (wildAt < 0) return (text) => text === pattern;
  const prefix = pattern.slice(0, wildAt);
  if (pattern === `${prefix}*`) return (text) => text.startsWith(prefix);
  const tokens = tokenize(pattern);
  return (text) => text.startsWith(prefix) && matchTokens(tokens, [...text]);
}

export function compileGlobs(patterns: readonly string[]): (text: string) => boolean {
  const globs = patterns.map(compileGlob);
  return (text) => globs.some((matches) => matches(text));
}
