import { expect, test } from "bun:test";
import { allRecords } from "../../../src/store/all-records.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { ALL } from "../samples.ts";
import type { NewSite } from "../site.ts";

const record = (name: string, value: object): [string, Buffer] => [name, pack(value)];
const names = (records: [string, Buffer][]) => records.map(([name]) => name);

export function recordCases(newSite: NewSite): void {
  test("records are replaced and removed by kind and name", async () => {
    const store = await newSite().open();
    await store.putRecords("grains", [record("web", { n: 1 }), record("db", { n: 2 }), record("old", {})]);
    await store.putRecords("pillar", [record("web", { n: 3 })]);
    await store.putRecords("grains", [record("web", { n: 4 }), ["old", null], ["never", null]]);
    expect(await store.recordsAfter("grains", "", ALL)).toEqual([record("db", { n: 2 }), record("web", { n: 4 })]);
    await store.removeRecords("grains");
    expect(await store.recordsAfter("grains", "", ALL)).toEqual([]);
    expect(await store.recordsAfter("pillar", "", ALL)).toEqual([record("web", { n: 3 })]);
  });

  test("a look-up gives only the fields that were asked for, and says how far it came", async () => {
    const store = await newSite().open();
    await store.putRecords("grains", [record("a", { os: "x", big: "y".repeat(100) }), record("b", { cpu: 1 })]);
    const { records, read } = await store.records("grains", ["b", "none", "a"], ALL, ["os"]);
    expect([read, records.map(([name, value]) => [name, unpack(value)])]).toEqual([
      3,
      [
        ["b", {}],
        ["a", { os: "x" }],
      ],
    ]);
    expect((await store.records("grains", ["a", "b"], { ...ALL, bytes: 50 }, ["os"])).read).toBe(1);
    expect((await store.records("grains", ["none", "a", "b"], { ...ALL, items: 2 })).read).toBe(2);
  });

  test("every record is read once, over as many pages as it takes", async () => {
    const store = await newSite().open();
    const written = Array.from({ length: 2500 }, (_, index) => record(`m${index}`, { index }));
    await store.putRecords("grains", written);
    const pages = await Array.fromAsync(allRecords(store, "grains"));
    expect(pages.length).toBeGreaterThan(1);
    expect(names(pages.flat())).toEqual(names(written).sort());
  });
}
