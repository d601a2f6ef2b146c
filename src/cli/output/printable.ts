/** A minion chooses its id and its results, so neither may drive the operator's terminal. Tabs are harmless. */
export function printable(text: string): string {
  return text.replaceAll(/(?!\t)\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** The same for text of several lines. */
export const printableLines = (text: string): string => text.split(/\r?\n/).map(printable).join("\n");

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is the escape that sets a colour
const COLOR_ESCAPE = /(\x1b\[[\d;]*m)/;

/** Salt shows the escape character as a question mark. With `strip_colors: False` a colour, and only that, passes. */
export function printableResult(text: string, stripColors: boolean): string {
  const pieces = stripColors ? [text] : text.split(COLOR_ESCAPE);
  return pieces.map((piece, index) => (index % 2 ? piece : printableLines(piece.replaceAll("\x1b", "?")))).join("");
}
