const RESPELLED: Record<string, string> = { "\\A": "^", "\\Z": "$", "\\a": "\\x07", "(?P<": "(?<", "{,": "{0," };

/** An escape, a whole `[...]`, or a construct that Python spells in its own way. */
const TOKENS = /\\.|\[\^?\]?(?:\\.|[^\\\]])*\]|\(\?P<|\(\?P=(\w+)\)|\{,(?=\d*\})/g;

/** JavaScript would take `\N{...}` and `\U...` for plain letters. */
const UNTRANSLATABLE = /(?<!\\)(\\\\)*\\[NU]/;

function respell(token: string, group: string | undefined): string {
  if (group) return `\\k<${group}>`;
  // To Python, a `]` that comes first is a member of the set.
  return RESPELLED[token] ?? token.replace(/^(\[\^?)\]/, "$1\\]");
}

/** The source of a RegExp that matches what a Python pattern does, or undefined if there is none. */
export function fromPythonRegex(pattern: string): string | undefined {
  if (UNTRANSLATABLE.test(pattern)) return undefined;
  const source = pattern.replace(TOKENS, respell).replace(/^\(\?([ims]+)\)(.*)$/s, "(?$1:$2)");
  try {
    new RegExp(source);
    return source;
  } catch {
    return undefined;
  }
}
