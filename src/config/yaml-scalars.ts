/** What an unquoted scalar means to Salt: YAML 1.1 as PyYAML reads it, less dates and less unsigned octal. */

type Untagged = string | number | bigint | boolean | null;
export type Scalar = Untagged | Uint8Array;

/** `yes`, `Yes` and `YES` are words; `yEs` is a string. */
function spellings(words: string[], value: Untagged): [string, Untagged][] {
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
  ...[".nan", ".NaN", ".NAN"].map((spelling): [string, Untagged] => [spelling, Number.NaN]),
]);
const LONGEST_WORD = Math.max(...WORDS.keys().map(({ length }) => length));

const INTEGER = /^[-+]?(0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$/;
const FLOAT = /^(([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*)$/;

/** The parts of `1:30:00`, which is in base 60. Any other number is one part. */
const placesOf = (text: string): string[] => text.replace(/^[-+]|_/g, "").split(":");

function integer(text: string): bigint {
  // Salt strips leading zeros so that a file mode such as 0644 keeps its digits. A sign or a _ hides them from it.
  const isOctal = /^([-+]0[\d_]|0+_+0)/.test(text);
  const places = placesOf(text).map((place) => BigInt(isOctal ? `0o${place}` : place));
  const size = places.reduce((sum, place) => sum * 60n + place);
  return text.startsWith("-") ? -size : size;
}

function float(text: string): number {
  // From the smallest place up, so as to round as PyYAML does.
  const places = placesOf(text).reverse();
  const size = places.reduce((sum, place, power) => sum + Number(place) * 60 ** power, 0);
  return text.startsWith("-") ? -size : size;
}

/** A bigint is an integer, and a number is always a float. */
export function typedScalar(text: string): Untagged {
  const word = text.length <= LONGEST_WORD ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  if (text.charAt(0) > "9") return text;
  if (INTEGER.test(text)) return integer(text);
  return FLOAT.test(text) ? float(text) : text;
}

const narrowed = (value: Scalar): Scalar =>
  typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;

/** An integer is a number too, if one can hold it. */
export const plainScalar = (text: string): Scalar => narrowed(typedScalar(text));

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
      return INTEGER.test(text) ? narrowed(integer(text)) : undefined;
    case "float":
      return [plainScalar(text), float(text)].find((value) => typeof value === "number" && !Number.isNaN(value));
    case "binary":
      return new Uint8Array(Buffer.from(text, "base64"));
    default:
      return undefined;
  }
}
