import { afterAll, beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { orElse } from "../../../src/content/render/arguments.ts";
import { traverse } from "../../../src/content/render/traverse.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import { describeWithSalt } from "../../support/suite.ts";
import type { Reference } from "../../wire/reference.ts";
import { attempt, type Outcome, startStock, verdict } from "./stock.ts";

const DATA = `{a: &list [x, {a: 1, 0: zero}, [y, z], {b: {1: deep}}], b: text, 0: *list, 1: {a: ~}, 10: ten, -1: minus, 0.1: tenth,
  ~: none, "": empty, a b: spaced, "-": dash}`;

// biome-ignore format: a table
const PIECES = [
  "a", "b", "0", "1", "2", ":", ":", ":", "-", "+", "_", ".", " ", "'", '"', "#", "~", "None", "yes", "0x", "[", "]", "|", ">", "!", "&", "*",
  "?", "=", "---", "\t", "١",
];

await describeWithSalt("paths beside Salt's", ["3008.4"], () => {
  let salt: Reference;
  beforeAll(() => {
    salt = startStock("3008.4");
  });
  afterAll(() => salt.stop());

  test("find the same, or are declined", async () => {
    const path = fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }).map((pieces) => pieces.join(""));
    const paths = fc.sample(path, { numRuns: 20_000, seed: Number(process.env.BRINE_SEED ?? 1) });
    const stock = await salt.call<Outcome[]>("traverse", DATA, paths);
    const data = loadYaml(DATA);
    const ours = paths.map((each) => attempt(() => orElse(traverse(data, each), "absent")));
    const { DIFFERENT, same = [] } = Object.groupBy(paths, (_, index) => verdict(ours[index] as Outcome, stock[index]));
    expect(DIFFERENT).toBeUndefined();
    expect(same.length).toBeGreaterThan(paths.length / 2);
  });
});

test("a key of millions of characters, as from a grain, does not hang a lookup", () => {
  for (const unit of ["_", " ", "1_"]) expect(traverse(new Map(), `${unit.repeat(2_000_000)}x`)).toBeUndefined();
});
