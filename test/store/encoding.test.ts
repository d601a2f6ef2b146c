import { expect, test } from "bun:test";
import fc from "fast-check";
import { decode, encode } from "../../src/store/sqlite/encoding.ts";

test("any plain value comes back as it was", () => {
  const text = fc.oneof(fc.constantFrom("", "web"), fc.string({ unit: "grapheme", maxLength: 50 }));
  const leaf = fc.oneof(
    text,
    fc.constantFrom(undefined, null, true, false, 0, 2 ** 53 - 1, Number.POSITIVE_INFINITY),
    fc.double({ min: 1e-9, noNaN: true }),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      leaf,
      fc.array(tie("value")),
      fc.record({ jid: text, body: tie("value"), load: text }, { requiredKeys: [], noNullPrototype: true }),
    ),
  }));
  fc.assert(
    fc.property(value, (sent) => {
      expect(decode(encode(sent))).toStrictEqual(sent);
    }),
    { seed: 1, numRuns: 1000 },
  );
});
