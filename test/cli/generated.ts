/** Packed values and state runs, for comparing outputters with Salt's. */
import fc from "fast-check";
import { type OutputSettings, STATE_OUTPUTS } from "../../src/config/output.ts";
import { pack, spliceArray, spliceMap } from "../../src/wire/msgpack.ts";
import { constant, datetime, float, map } from "./packed.ts";

export const textOf = (units: Iterable<string>, maxLength = 6) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength, size: "max" });

const WORDS = [
  "a",
  "word",
  "longer-words",
  " ",
  " ",
  " ",
  "  ",
  "x".repeat(30),
  "é😀",
  "'",
  '"',
  "\n",
  "--",
  "-",
  "1",
  ".",
];

/** Long enough to be folded. */
export const prose = (...more: string[]) => textOf([...WORDS, ...more], 60);

/** `texts` are the strings in it, and `names` the keys that are text. */
export function packedValues(texts: fc.Arbitrary<string>, names = textOf("aBz 12é\uff5e😀")): fc.Arbitrary<Buffer> {
  const keys = fc.oneof(
    fc.uniqueArray(names, { maxLength: 4 }),
    fc.uniqueArray(fc.constantFrom(-3, 2, 10, 2.5, true, false), { maxLength: 4 }),
    fc.uniqueArray(fc.constantFrom(null, 2, 10, "a", "Z"), { maxLength: 4 }),
  );
  // Salt's txt outputter splits bytes at line ends, and Brine's does not.
  const bytes = fc.uint8Array({ min: 14, maxLength: 70, size: "max" });
  return fc.letrec<{ value: Buffer }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, false).map(pack),
      fc.oneof(fc.integer(), fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n)).map(pack),
      fc.oneof(fc.double(), fc.constantFrom(1, -0, 1e15, 1e16, 1e-4, 1e-5, Number.NaN, -Infinity)).map(float),
      { arbitrary: texts.map(pack), weight: 3 },
      bytes.map((rest) => pack(Buffer.of(0xff, ...rest))),
      fc.constantFrom(datetime("20200102T00:00:00.000000"), datetime("20200102T03:04:00.000007"), constant("NOT_SET")),
      fc.array(tie("value"), { maxLength: 4 }).map(spliceArray),
      keys.chain((all) => fc.tuple(...all.map((key) => fc.tuple(fc.constant(pack(key)), tie("value"))))).map(map),
    ),
  })).value;
}

const packedMap = (fields: Record<string, Buffer>): Buffer => spliceMap(Object.entries(fields));
const someText = fc.oneof(textOf("ab \n\té"), prose());
const details = fc.dictionary(textOf("abc"), packedValues(someText), { maxKeys: 2 }).map(packedMap);
const sometimes = (value: fc.Arbitrary<Buffer>) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, value);

function stateRuns(changes: fc.Arbitrary<Buffer>, names: string[]): fc.Arbitrary<Buffer> {
  const state = fc.record({
    id: fc.constantFrom("motd", "web"),
    module: fc.constantFrom("file", "mysql_database"),
    name: fc.constantFrom(...names),
    fields: fc.record({
      result: fc.constantFrom(true, true, false, null).map(pack),
      changes: fc.oneof(fc.constant(pack({})), changes),
      comment: fc.oneof(someText.map(pack), fc.array(someText, { maxLength: 2 }).map(pack)),
      __run_num__: fc.nat(9).map(pack),
      __sls__: fc.constantFrom("base", "base", "extra").map(pack),
      start_time: fc.constantFrom("10:00:00.000001", "09:59:59.500000").map(pack),
      duration: fc
        .oneof(
          fc.nat(900_000).map((micros) => micros / 1000),
          fc.constantFrom(1062.5, 0.0625),
        )
        .map(float),
      warnings: sometimes(fc.array(prose("\t"), { maxLength: 2 }).map(pack)),
      data: sometimes(packedValues(someText)),
      __parallel__: sometimes(fc.constant(pack(true))),
    }),
  });
  return fc.array(state, { maxLength: 12 }).map((states) => {
    const entries = states.map(({ id, module, name, fields }): [string, Buffer] => {
      const given = Object.entries(fields).filter((entry): entry is [string, Buffer] => entry[1] !== undefined);
      return [
        [module, id, name, "managed"].join("_|-"),
        spliceMap([...given, ["__id__", pack(id)], ["name", pack(name)]]),
      ];
    });
    return spliceMap(new Map(entries));
  });
}

const NAMES = ["motd", "/etc/motd", "echo a\necho b"];
const plainRuns = stateRuns(details, NAMES);
/** Names become keys here, in which Brine escapes a newline. */
export const compressibleRuns = stateRuns(details, ["motd", "/etc/motd", "/etc/issue"]);

const hostResult = fc.oneof(
  { arbitrary: plainRuns, weight: 3 },
  fc.array(someText, { maxLength: 2 }).map(pack),
  fc.oneof(someText, fc.constantFrom(null, true, 3, 2.5, { a: 1 }, { a: { b: [1] } })).map(pack),
);
const byHost = fc.dictionary(fc.constantFrom("db", "web", "top_master"), hostResult, { maxKeys: 2 }).map(packedMap);

/** What a master prints: errors, the results of plain functions, and runs within runs. */
export const mixedRuns = fc.oneof(
  byHost,
  fc
    .oneof(
      stateRuns(
        fc.oneof(
          byHost.map((ret) => packedMap({ out: pack("highstate"), ret })),
          someText.map(pack),
        ),
        NAMES,
      ),
      stateRuns(
        byHost.map((data) => packedMap({ return: packedMap({ data }) })),
        ["state.orch"],
      ),
    )
    .map((run) => packedMap({ top_master: run, retcode: pack(0) })),
);

export const stateSettings: fc.Arbitrary<Partial<OutputSettings>> = fc.record({
  color: fc.boolean(),
  state_output: fc.constantFrom(...STATE_OUTPUTS),
  state_verbose: fc.boolean(),
  state_tabular: fc.constantFrom(false, true, "{0}{{{4:*^9}}} {1:.3} {2:>8} {6[start_time]!s}{5}", "{}{} {}"),
  state_output_diff: fc.constantFrom(false, false, true),
  state_output_profile: fc.boolean(),
  state_output_pct: fc.boolean(),
  state_output_exclude: fc.subarray(["True", "False", "None"]),
  state_output_terse: fc.subarray(["True", "None"]),
});
