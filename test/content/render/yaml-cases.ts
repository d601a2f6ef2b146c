import fc from "fast-check";

// biome-ignore format: a table
const SCALARS = [
  "yes", "No", "ON", "off", "y", "n", "tRue", "~", "Null", "None", "0644", "089", "-010", "+0_7", "0_010", "0_7", "0", "00",
  "-0", "0x1F", "-0x_f", "0b11", "0o7", "1_000", "1e3", "1.0e+3", "1.0e3", ".5", "-.5", "5.", "-0.0", "1_0.0_1", ".", "._",
  ".inf", "-.INF", ".NaN", "1:30", "-1:30:15", "1:30.5", "3:25:45.1", "10:61", "0:30", "123456789012345678901234567890",
  "2020-01-02", "2020-13-45 25:00:00", "2001-12-14t21:59:43.10-05:00", "1.2.3", "a#b", "a #b", "a:b", "a b  c", "-a", "?a",
  ":a", "a?", "a'b", 'a"b', "a\\n", "http://x/y?z=1", "é😀", "--- a", "''", "'1'", "'it''s'", "'a'#b", '"a\\tb\\x41\\u00e9"',
  '"\\U0001F600\\N\\_\\L\\P\\e\\0\\/\\ "', "!!str 1", "!!str", "!!int '7'", "!!int 0644", "!!float 1", "!!float 1e3",
  "!!bool yEs", "!!null x", "!!binary aGk=", "!!binary /w==", "!!python/unicode 5", "!!timestamp 2020-01-02",
];

// biome-ignore format: a table
export const READ = [
  ...SCALARS.map((scalar) => `a: ${scalar}`),
  "", "# only\n", "---", "---\n...\n", "--- a", "a # c", "--- |\n a\n", "a: 1\n...\n# end", "\ufeffa: 1\r\nb: |\r\n  x\r\n  y\r\n", "a: 1\rb: 2",
  "a:\n- 1\n- - 2\n  - b: 3\n    c:\n    - 4\n-\nd:", "  a: 1\n  b: 2", "a:\tb\t# c", "a   : 1\n'b' : 2", "- \n- # c\n  x",
  "a: one\n  two\n\n  three\n  - four\nb: 1", "a:\n  one\n two", "a: 'one  \n\n  two '", 'a: "one\\\n   two \\\n\n three"',
  "a: [1,\n2]\nb: {c: 'x\ny',\n}", '{"a":1, b, c: , "d":[e: f], g:h}', "[a b, -c, [], {}, 'x', a\n b]", "[a, # c\n\tb]",
  "a: |\n  x\n\n   y\n  # z\n\n\nb: 1", "a: >\n\n  x\n  y\n\n   z\n  w\n", "a: |+\n  x\n\n", "a: >-\n  x\n\n", "a: |2-\n    x\n  y",
  "a: | # c\n x", "a: |\nb: |+\n\nc: 1", "- |1\n  x\n- a: >\n   y\n  b: 1", "a: |\n  x\n  \ty\n# c\nb: 1",
  "? a\n: 1\n? |\n  b\n: - 2\n? c", "1: a\n2.5: b\nno: c\n~: d\n'1': e\n0644: f",
  "a: &a {x: 1}\nb: *a\nc: [*a, &s t, *s]\n*s : 1", "&k a: &v\n  - 1\nb: *v\nc: *k", "a: &a\nb: *a", "a: !!map\n  1: 2\nb: !!seq\n- 1",
  "a: !!str\n  1", "a: &a\n  &b b: 1\nc: *b", "a: &a !!str 1\nb: !!str &b 2",
  "a: &a {x: [1], y: 1}\nb: &b {z: 2}\nc:\n  w: 0\n  <<: [*a, *b]\n  y: 3", "a: &a {x: 1}\nb: &b {<<: *a, y: 2}\nc: {<<: *b, <<: {z: 3}}",
  "a: &a {1: x, 2: y}\nb: {<<: *a, '1': z}", "a: &a {x: 1}\nb: &b {x: 2}\nc: {<<: [*a, *b], x: 3}", "'<<': 1",
  `${"k".repeat(1024)}: 1`,
];

/** Salt rejects these too. */
// biome-ignore format: a table
export const REJECTED = [
  "a: 1\na: 2", "1: a\n1.0: b", "1: a\ntrue: b", "a: &a {x: 1}\nb: &b {x: 2}\nc: {<<: [*a, *b]}", "<<: 1", "a: <<", "a: =",
  "a: *b", "a: &x 1\nb: &x 2", "a: &x 1\nb: &y *x", "a: {{ b }}", "[a]: 1", "a: b: c", "a: - b", "a: 1\n b: 2", "a:\n  b: 1\n c: 2",
  "a: 1\nb", "a:\n\tb: 1", "a: 1\n\t\nb: 2", "-\ta", "a: 'b", "a: [b", "a: [b,,c]", "[a:]", "{a\n: b}", "a: 'b' c", 'a: "\\q"',
  'a: "\\ud800"', "a: | b", "a: |\n\tb", "a: @b", "a: %b", "a: `b`", "a: !b c", "a: !!int x", "a: !!map b", "a: !!str [b]",
  "a: 0x_", "a: 0_", "a: 1\n---\nb: 2", "--- a: 1", "a: \x07", "- a\nb: 1", `${"k".repeat(1025)}: 1`,
];

/** Salt reads these, and Brine hands them over. */
// biome-ignore format: a table
export const DECLINED = [
  "%YAML 1.1\n---\na: 1", "a: !!set {b}", "a: !!pairs [b: 1]", "a: ! b", "=: 1", "a: b\u2028 c", "{? a: b}", "a: &a [*a]",
  "a: &a {yes: 1}\nb: {<<: *a}", "a: 1\nb\ufeff: 2",
];

// biome-ignore format: a table
const PIECES = [
  "\n", "\n", "\n ", "\n  ", "\n    ", " ", "  ", "\t", "- ", "-", ": ", ":", "? ", "?", ", ", ",", "[", "]", "{", "}", "'", '"', "\\",
  "#", " #", "|", ">", "+", "2", "&a ", "&b", "*a", "*b", "!!str ", "!!map", "<<: ", "---", "...", "a", "b", "c: ", "d:\n", "0", "_", "\r\n",
];

const piece = fc.constantFrom(...PIECES);
const scalar = fc.oneof(
  fc.constantFrom(...SCALARS),
  fc.constantFrom("a", "b", "c", "*a", "*b"),
  fc.stringMatching(/^[-+]?[0-9_.:xbe+]{1,6}$/),
);
const key = fc.oneof(scalar, fc.stringMatching(/^[a-z]{1,2}$/), fc.stringMatching(/^[a-z]{1,2}$/), fc.constant("<<"));
const anchor = fc.constantFrom("", "", "", "", "", "", " &a", " &b");
const indented = (text: string, width: number): string => text.replaceAll("\n", `\n${" ".repeat(width)}`);
const line = fc.constantFrom("", " ", "   ", "x", "x y ", " z", "# c", "- a", "k: v", "\tt");
const lines = fc.array(line, { maxLength: 4 }).map((each) => each.join("\n"));

const { block } = fc.letrec<{ inline: string; block: string; value: string }>((tie) => ({
  inline: fc.oneof(
    { maxDepth: 2 },
    scalar,
    fc.tuple(fc.constantFrom("'", '"', ""), lines).map(([quote, text]) => `${quote}w${indented(text, 1)}${quote}`),
    fc.array(tie("inline"), { maxLength: 3 }).map((items) => `[${items.join(", ")}]`),
    fc
      .array(fc.tuple(key, tie("inline")), { maxLength: 3 })
      .map((pairs) => `{${pairs.map((pair) => pair.join(": ")).join(",\n")}}`),
  ),
  value: fc.oneof(
    { maxDepth: 3 },
    tie("inline").map((text) => ` ${text}`),
    fc.tuple(fc.stringMatching(/^[|>][-+]?[12]?$/), lines).map(([head, text]) => ` ${head}${indented(`\n${text}`, 2)}`),
    fc.tuple(tie("block"), fc.nat(3)).map(([text, width]) => indented(`\n${text}`, width)),
  ),
  block: fc
    .tuple(fc.boolean(), fc.array(fc.tuple(key, anchor, tie("value")), { minLength: 1, maxLength: 3 }))
    .map(([isList, entries]) =>
      entries.map(([name, ...rest]) => (isList ? "-" : `${name}:`) + rest.join("")).join("\n"),
    ),
}));

const edit = fc.tuple(fc.nat(), fc.nat(2), fc.oneof(piece, fc.constant("")));

function edited(text: string, edits: [at: number, cut: number, put: string][]): string {
  const characters = [...text];
  for (const [at, cut, put] of edits) characters.splice(at % (characters.length + 1), cut, put);
  return characters.join("");
}

/** Well-formed documents, the same with slips, and heaps of YAML's signs. */
export const documents = fc.oneof(
  block,
  fc
    .tuple(fc.oneof(block, fc.constantFrom(...READ)), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map((args) => edited(...args)),
  fc.array(piece, { maxLength: 10 }).map((pieces) => pieces.join("")),
);
