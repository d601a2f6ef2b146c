/** What an unquoted scalar means to Salt: YAML 1.1 as PyYAML reads it, less dates and less unsigned octal. */

export type Scalar = string | number | bigint | boolean | null | Uint8Array;

/** `yes`, `Yes` and `YES` are words; `yEs` is a string. */
function spellings(words: string[], value: Scalar): [string, Scalar][] {
  return words
    .flatMap((word) => [word, word.replace(/[a-z]/, (letter) => letter.toUpperCase()), word.toUpperCase()])
    .map((spelling) => [spelling, value]);
}

const WORDS = new Map([
  ...spellings(["", "~", "null"], null),
  ...spellings(["true", "yes", "on"], true),
  ...spellings(["false", "no", "off"], false),
  ...spellings([".inf", "+.inf"], Infinity),
  ...spellings(["-.inf"], -Infinity),
  ...[".nan", ".NaN", ".NAN"].map((spelling): [string, Scalar] => [spelling, Number.NaN]),
]);

const INTEGER = /^[-+]?(0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$/;
const FLOAT = /^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*)$/;

/** The parts of `1:30:00`, which is in base 60. Any other number is one part. */
const placesOf = (text: string): string[] => text.replace(/^[-+]|_/g, "").split(":");

function integer(text: string): number | bigint {
  // Salt strips leading zeros so that a file mode such as 0644 keeps its digits. A sign hides them from it.
  const places = placesOf(text).map((place) => BigInt(/^[-+]0[\d_]/.test(text) ? `0o${place}` : place));
  const size = places.reduce((sum, place) => sum * 60n + place);
  const value = text.startsWith("-") ? -size : size;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function float(text: string): number {
  const size = placesOf(text).reduce((sum, place) => sum * 60 + Number(place), 0);
  return text.startsWith("-") ? -size : size;
}

export function plainScalar(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (INTEGER.test(text)) return integer(text);
  return FLOAT.test(text) ? float(text) : text;
}

/** A scalar with an explicit tag such as `!!str`. Undefined if Salt lacks the tag or the text does not fit it. */
export function taggedScalar(tag: string, text: string): Scalar | undefined {
  switch (tag) {
    case "str":
    case "python/unicode":
    case "timestamp":
      return text;
    case "null":
      return null;
    case "bool":
      return [true, false].find((value) => value === WORDS.get(text.toLowerCase()));
    case "int":
      return INTEGER.test(text) ? integer(text) : undefined;
    case "float":
      return [plainScalar(text), float(text)].find((value) => typeof value === "number" && !Number.isNaN(value));
    case "binary":
      return new Uint8Array(Buffer.from(text, "base64"));
    default:
      return undefined;
  }
}
