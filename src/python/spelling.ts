/** How Python spells and orders values, which Salt's output inherits. */

export function floatRepr(value: number): string {
  if (Number.isNaN(value)) return "nan";
  if (value < 0 || Object.is(value, -0)) return `-${floatRepr(-value)}`;
  if (value === Number.POSITIVE_INFINITY) return "inf";
  if (value >= 1e16 || (value > 0 && value < 1e-4)) return value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

const BYTE_ESCAPES: Record<string, string> = { "\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\", "'": "\\'" };

export function bytesRepr(bytes: Buffer): string {
  const text = bytes.toString("latin1");
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replaceAll(
    quote === "'" ? /[^ -~]|[\\']/g : /[^ -~]|\\/g,
    (byte) => BYTE_ESCAPES[byte] ?? `\\x${byte.charCodeAt(0).toString(16).padStart(2, "0")}`,
  );
  return `b${quote}${escaped}${quote}`;
}

/** From Salt's wire form, such as `20200102T03:04:05.000000`. */
export function datetimeRepr(stamp: Buffer): string | undefined {
  const match = /^(\d{4})(\d\d)(\d\d)T(\d\d):(\d\d):(\d\d)\.(\d{6})$/.exec(stamp.toString());
  if (!match) return undefined;
  const parts = match.slice(1).map(Number);
  while (parts.length > 5 && parts.at(-1) === 0) parts.pop();
  return `datetime.datetime(${parts.join(", ")})`;
}

/** JavaScript's own order is by UTF-16 unit, which misplaces characters past U+FFFF. */
export function byCodePoint(left: string, right: string): number {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}

export function splitLines(text: string): string[] {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at each of these
  const lines = text.split(/\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}
