const RESPELLED: Record<string, string> = { "\\A": "^", "\\Z": "$", "\\a": "\\x07", "(?P<": "(?<", "{,": "{0," };

/** The source of a RegExp that matches what a Python pattern does, or undefined if it does not compile. */
export function fromPythonRegex(pattern: string): string | undefined {
  const source = pattern
    .replace(/\\.|\(\?P<|\(\?P=(\w+)\)|\{,(?=\d+\})/g, (token, group) =>
      group ? `\\k<${group}>` : (RESPELLED[token] ?? token),
    )
    .replace(/^\(\?([ims]+)\)(.*)$/s, "(?$1:$2)");
  try {
    new RegExp(source);
    return source;
  } catch {
    return undefined;
  }
}
