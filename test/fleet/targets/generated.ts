/** Minions and targets from small alphabets, so that many match, and many are malformed in odd ways. */
import fc from "fast-check";
import { mapHead, pack, spliceArray } from "../../../src/wire/msgpack.ts";
import type { Addressed } from "./samples.ts";

export interface Minion {
  id: string;
  grains: Buffer;
  pillar: Buffer;
}

const from = (words: string): fc.Arbitrary<string> => fc.constantFrom(...words.split(" "));
const joined = (piece: fc.Arbitrary<string>, maxLength: number, glue = ""): fc.Arbitrary<string> =>
  fc.array(piece, { minLength: 1, maxLength }).map((pieces) => pieces.join(glue));
const often = <Value>(usual: fc.Arbitrary<Value>, rare: fc.Arbitrary<Value>): fc.Arbitrary<Value> =>
  fc.oneof({ arbitrary: usual, weight: 7 }, { arbitrary: rare, weight: 1 });

function float(value: number): Buffer {
  const packed = Buffer.alloc(9, 0xcb);
  packed.writeDoubleBE(value, 1);
  return packed;
}

const packedMap = (entries: Buffer[][]): Buffer => Buffer.concat([mapHead(entries.length), ...entries.flat()]);

const KEYS = ["a", "b", "A", "a:b", "1", "*", 0, 1, true, null];
const TEXTS = ["a", "b", "AB", "a:b", "a|b", "", "1", "it's", "a\"'\\", "a\n", "É", "a b"];
const SCALARS = [...[...TEXTS, 0, 1, -1, 2n ** 60n, true, false, null].map(pack), ...[1, 1.5, 1e16, 1e-5].map(float)];

// To Python 1 and True are one key.
const mapOf = (value: fc.Arbitrary<Buffer>, minLength: number): fc.Arbitrary<Buffer[][]> =>
  fc
    .uniqueArray(fc.tuple(fc.constantFrom(...KEYS), value), {
      minLength,
      maxLength: minLength + 3,
      selector: ([key]) => (key === true ? 1 : key),
    })
    .map((entries) => entries.map(([key, packed]) => [pack(key), packed]));

const nested = (depth: number): fc.Arbitrary<Buffer> => {
  const scalar = fc.constantFrom(...SCALARS);
  if (depth === 0) return scalar;
  const inner = nested(depth - 1);
  return fc.oneof(scalar, fc.array(inner, { maxLength: 3 }).map(spliceArray), mapOf(inner, 0).map(packedMap));
};

const IPV4 = from("10.0.0.1 10.0.1.7 10.128.0.0 127.0.0.1 0.0.0.0 255.255.255.255");
const IPV6 = from("::1 fe80::1 fe80::1%eth0 2001:db8::1 2001:db8:0:1:1:1:1:1 1::2:0:0:3 ::ffff:10.0.0.1 ::");

const id = often(joined(from("a a b b A 1 - ."), 5), joined(from("a é É 😀 ٣ _ ( ! ] ^ G@ \u00a0"), 3));

export const minion: fc.Arbitrary<Minion> = fc
  .tuple(
    id,
    mapOf(nested(3), 3),
    mapOf(nested(2), 2),
    fc.array(IPV4, { maxLength: 3 }),
    fc.array(IPV6, { maxLength: 3 }),
  )
  .map(([id, grains, pillar, ipv4, ipv6]) => {
    const addresses = Object.entries({ ipv4, ...(ipv6.length > 0 && { ipv6 }) }).map((entry) => entry.map(pack));
    return { id, grains: packedMap([...grains, ...addresses]), pillar: packedMap(pillar) };
  });

const glob = joined(often(from("a b * * ? 1 [ab] [!a]"), from("[ ] ! - ^ A 😀 [b-a!a] [b-a!-a] [a-😀] \\ .")), 5);

const regexAtom = often(
  from(String.raw`a b a b . 1 A - \. \d \w \W \S [ab] [^a] [a-z] [\d-] ^ $ \b`),
  from(
    String.raw`\B \A \Z \z \1 \2 (?P=n) \x61 \141 \u0061 \x6 \q \8 é 😀 []a] [^]] [b-a] [\w-a] [ ( ) { {} {a} \ (?#a) (?i) #`,
  ),
);
const repeat = often(from("* + ? *? +? ?? {2} {1,2} {,2} {2,} {0}"), from("{2,1} *+ ** {,} {1,2}?"));
const opener = often(
  from("( ( (?: (?= (?! (?<= (?<!"),
  from("(?P<n> (?i: (?-i: (?s: (?> (?x: (?<n> (?i-i: (?(1) (?a:"),
);

function regexOf(depth: number): fc.Arbitrary<string> {
  const group = depth === 0 ? regexAtom : fc.tuple(opener, regexOf(depth - 1)).map(([open, body]) => `${open}${body})`);
  const item = fc.tuple(fc.oneof(regexAtom, regexAtom, group), fc.oneof(fc.constant(""), fc.constant(""), repeat));
  const sequence = fc.array(item, { maxLength: 3 }).map((items) => items.flat().join(""));
  return joined(sequence, 2, "|");
}

const regex = fc.oneof(
  fc
    .tuple(often(fc.constant(""), from("(?i) (?s) (?m) (?x) (?i)(?x) (?L)")), regexOf(2))
    .map((parts) => parts.join("")),
  joined(from(String.raw`(a) (.) (.*) (a|b|) (?:(a)b|a) (?P<n>\w+?) \1 \1 \1* \2 (?P=n) (?!\1) .? b $`), 4),
);

const key = often(from("a a b b A 1 0 *"), from("-1 True true None ~ 1.0 01 '1' 0_1 ipv4 [a]"));
const globValue = fc.oneof(from("* a b A ab 1 1.0 true none a* *'a'* *1e* {* [[]* é *\\\\* *\"*"), glob);

const onData = (value: fc.Arbitrary<string>, delimiter: string): fc.Arbitrary<string> =>
  fc
    .tuple(joined(key, 3, delimiter), often(fc.constant(delimiter), from(": | ")), value)
    .map((parts) => parts.join(""));

const ipRange = fc.oneof(
  fc.oneof(
    IPV4,
    IPV6,
    from("010.0.0.1 10.0.0 10.0.0.1. 10.0.0.256 FE80:0::1 1:2:3:4:5:6:7:: 1::2::3 :1 ::1.2.3.04 12345::"),
  ),
  fc
    .tuple(
      from("10.0.0.0 10.0.1.0 10.128.0.0 0.0.0.0 10.0.0.1 fe80:: 2001:db8:: :: ::1 ::ffff:0:0"),
      from("0 8 9 08 16 24 32 33 64 96 128 129 255.0.0.0 0.0.0.255 0.0.0.0 255.255.255.255 255.0.255.0 +8 8/8 "),
    )
    .map((parts) => parts.join("/")),
);

const prefixed = (prefix: string, rest: fc.Arbitrary<string>) => rest.map((text) => prefix + text);
const list = fc.array(id, { maxLength: 30 });
const term = often(
  fc.oneof(
    glob,
    prefixed("L@", joined(id, 20, ",")),
    prefixed("E@", regexOf(0)),
    prefixed("G@", onData(globValue, ":")),
    prefixed("G|@", onData(globValue, "|")),
    prefixed("P@", onData(regexOf(0), ":")),
    prefixed("I@", onData(globValue, ":")),
    prefixed("J;@", onData(regexOf(0), ";")),
    prefixed("S@", ipRange),
  ),
  from("X@a G@ G@a G@@a@a T@a M@a R@a N@a (a* a*) AND"),
);

function wordsOf(depth: number): fc.Arbitrary<string[]> {
  const alone = term.map((word) => [word]);
  if (depth === 0) return alone;
  const inner = wordsOf(depth - 1);
  return fc.oneof(
    alone,
    inner.map((words) => ["not", ...words]),
    inner.map((words) => ["(", ...words, ")"]),
    fc.tuple(inner, from("and or or not"), inner).map((parts) => parts.flat()),
  );
}

const words = fc.oneof(wordsOf(3), wordsOf(3), fc.array(from("( ) not and or * * a*"), { maxLength: 7 }));

const typed = (tgt_type: string, tgt: fc.Arbitrary<unknown>): fc.Arbitrary<Addressed> =>
  tgt.map((each) => ({ tgt_type, tgt: each }));

const delimited = (tgt_type: string, value: fc.Arbitrary<string>): fc.Arbitrary<Addressed> =>
  from(": : | ::").chain((delimiter) => onData(value, delimiter).map((tgt) => ({ tgt_type, tgt, delimiter })));

export const TARGETS: Record<string, fc.Arbitrary<Addressed>> = {
  glob: typed("glob", glob),
  list: typed("list", fc.oneof(list, joined(id, 30, ","))),
  pcre: typed("pcre", regex),
  grain: delimited("grain", globValue),
  grain_pcre: delimited("grain_pcre", regexOf(1)),
  pillar: delimited("pillar", globValue),
  pillar_pcre: delimited("pillar_pcre", regexOf(0)),
  pillar_exact: delimited("pillar_exact", globValue),
  ipcidr: typed("ipcidr", ipRange),
  compound: typed(
    "compound",
    fc.oneof(
      words,
      words.map((each) => each.join(" ")),
    ),
  ),
};
