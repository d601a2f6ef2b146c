import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import type { OutputSettings } from "../../src/config/output.ts";
import { pack, spliceMap } from "../../src/wire/msgpack.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";
import { compressibleRuns, mixedRuns, packedValues, prose, stateSettings, textOf } from "./generated.ts";
import { printed } from "./packed.ts";

const RUNS = { seed: 1, numRuns: process.env.BRINE_MATRIX === "full" ? 5000 : 300 };
/** The older releases have the same outputters, on a Python that adds and wraps a little differently. */
const RELEASE = "3008.4";

// biome-ignore format: a table
const YAML_LOOKALIKES = [
  "", "~", "null", "yes", "y", "No", "1", "0644", "089", "0x_", "0b1", "1_0", "1:30", "1.5", "1e3", "1.0e+3", ".5", "-.5", ".inf",
  "2020-01-02", "2020-1-2", "2020-01-02 03:04:05", "2020-01-02T03:04:05.6Z", "=", "<<", "!", "---", "--- a", "...", "-", "-a",
  "- a", "?", "?a", ":", ":a", "a:", "a:b", "a: b", "a#b", "a #b", "a,b", "a[0]", "%a", "@a", " a", "a ", "k".repeat(129),
];

const plainText = fc.oneof(textOf("aB \"'\\\t\n\r\f\u2028é😀"), prose());
const anyText = fc.oneof(plainText, textOf("a \0\x1b\x7f\xa0\u200b\ufeff\n"), prose("\t", "\u2028"));
const yamlText = fc.oneof(anyText, fc.constantFrom(...YAML_LOOKALIKES), textOf("-?:#, a[\n"));
const byMinion = (value: fc.Arbitrary<Buffer>) => value.map((packed) => spliceMap([["web", packed]]));
const indents = (...spaces: number[]) =>
  fc.constantFrom({}, ...spaces.map((output_indent): Partial<OutputSettings> => ({ output_indent })));

type Case = [out: string, values: fc.Arbitrary<Buffer>, settings: fc.Arbitrary<Partial<OutputSettings>>];

const lines = packedValues(fc.oneof(textOf("aB \"'\\\t\né😀"), prose()));
const colors = fc.record({ color: fc.boolean() });

// biome-ignore format: a table
const CASES: Record<string, Case> = {
  nested: ["nested", packedValues(fc.oneof(plainText, textOf("a\x1b"))), colors],
  JSON: ["json", packedValues(fc.oneof(plainText, textOf("a\0\x1b"))), indents(-1, 0, 2, 4)],
  YAML: ["yaml", packedValues(yamlText, yamlText), indents(-1, -1, 0, 3, 4, 12)],
  txt: ["txt", fc.oneof(lines, byMinion(packedValues(plainText))), indents()],
  raw: ["raw", byMinion(packedValues(anyText)), indents()],
  pprint: ["pprint", packedValues(anyText), indents(-1, 0, 4)],
  "an absence": ["no_return", byMinion(prose().map(pack)), colors],
  highstate: ["highstate", mixedRuns, stateSettings],
  "highstate with compressed ids": ["highstate", byMinion(compressibleRuns), stateSettings.map((rest) => ({ ...rest, state_compress_ids: true }))],
};

await describeWithSalt(`beside the outputters of Salt ${RELEASE}`, [RELEASE], () => {
  let salt: Reference;
  beforeAll(() => {
    salt = new Reference([stockProgram(RELEASE, "python"), join(import.meta.dir, "stock-reference.py")]);
  });
  afterAll(() => salt.stop());

  for (const [name, [out, values, settingsOf]] of Object.entries(CASES)) {
    test(`${name} is printed the same`, async () => {
      const same = fc.asyncProperty(values, settingsOf, fc.boolean(), async (packed, settings, failed) => {
        const stock = await salt.call<string>("printed", packed, out, settings, failed);
        expect(printed(packed, { "no-color": false }, { out, settings: { color: false, ...settings }, failed })).toBe(
          stock,
        );
      });
      await fc.assert(same, RUNS);
    });
  }
});
