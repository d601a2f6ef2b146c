/** Random trees over few names and keys, so that files, includes and values keep running into each other. */
import fc from "fast-check";
import type { Tree } from "./site.ts";

const PATHS = ["a", "b", "c/init", "c/a", "c/d", "c/e/init", "f/a"];
const NAMES = ["a", "b", "c", "c.a", "c.d", "c.e", "f.a", "'c.*'", "'*a'", "absent"];
const TARGETS = [
  "'*'",
  "'web*'",
  "db2",
  "'G@os:Debian'",
  "'not G@roles:web'",
  "'E@.*\\d and L@web1,db2'",
  "'N@group'",
  "'I@x:*'",
];

const { constantFrom: oneOf, array, tuple, option } = fc;
const key = oneOf("x", "y", "z", "1", "2.5");
const scalar = oneOf(
  "1",
  "1.0",
  "yes",
  "~",
  "text",
  "'1'",
  "010",
  "[]",
  "{}",
  "{{ grains.id }}",
  "{{ given | default(0) }}",
);
const entries = (item: fc.Arbitrary<string>) =>
  fc
    .uniqueArray(tuple(key, item), { minLength: 1, maxLength: 3, selector: ([name]) => name })
    .map((pairs) => pairs.map((pair) => pair.join(": ")));
const flowMap = (item: fc.Arbitrary<string>) => entries(item).map((pairs) => `{ ${pairs.join(", ")} }`);
const list = array(fc.oneof(scalar, flowMap(scalar)), { maxLength: 3 }).map((items) => `[${items.join(", ")}]`);
const inner = fc.oneof(scalar, list, flowMap(scalar));
const value = fc.oneof(inner, flowMap(inner), oneOf("*anchor"));

const include = tuple(
  oneOf(...NAMES, ".a", ".d"),
  oneOf("", "", ": {key: x}", ": {key: 'y:z'}", ": {defaults: {given: 5}}"),
).map(([name, options]) => (options ? `{${name}${options}}` : name));
const sls = tuple(array(include, { maxLength: 3 }), flowMap(scalar), entries(value)).map(
  ([includes, anchored, lines]) =>
    [`w: &anchor ${anchored}`, ...(includes.length > 0 ? [`include: [${includes.join(", ")}]`] : []), ...lines].join(
      "\n",
    ),
);

const item = fc.oneof(
  { arbitrary: oneOf(...NAMES), weight: 6 },
  oneOf("order: 1", "order: -1", "ignore_missing: True"),
);
const targets = fc
  .uniqueArray(tuple(oneOf(...TARGETS), array(item, { minLength: 1, maxLength: 4 })), {
    minLength: 2,
    maxLength: 4,
    selector: ([target]) => target,
  })
  .map((all) =>
    all.map(([target, items]) => `  ${target}:\n${items.map((each) => `    - ${each}\n`).join("")}`).join(""),
  );

const environment = (name: string, other: string) =>
  tuple(targets, option(targets, { freq: 2 }), array(sls, { minLength: PATHS.length, maxLength: PATHS.length })).map(
    ([own, foreign, texts]) => ({
      [`${name}/top.sls`]: `${name}:\n${own}${foreign ? `${other}:\n${foreign}` : ""}`,
      ...Object.fromEntries(PATHS.map((path, at) => [`${name}/${path}.sls`, texts[at] ?? ""])),
    }),
  );

const settings = fc.record({
  pillar_roots: fc.constant({ dev: ["$ROOT/dev"], base: ["$ROOT/base"] }),
  nodegroups: fc.constant({ group: "db* or G@site:rack:7" }),
  pillar_source_merging_strategy: oneOf("smart", "smart", "recurse", "overwrite", "aggregate", "list", "none"),
  pillar_merge_lists: fc.boolean(),
  pillar_includes_override_sls: fc.boolean(),
  ext_pillar_first: fc.boolean(),
  env_order: oneOf([], ["dev", "base"]),
});

const load = fc.record({
  id: oneOf("web1", "db2"),
  saltenv: oneOf(null, null, "dev"),
  pillarenv: oneOf(null, null, null, "dev", "base"),
  pillar_override: oneOf({}, {}, { x: { y: [1], o: 1 }, w: { z: "over" } }),
});

const tree = tuple(environment("base", "dev"), environment("dev", "base"), settings, load).map(
  ([base, dev, settings, load]): Tree => ({
    files: { ...base, ...dev },
    settings: { ...settings },
    loads: [{ ...load }],
  }),
);

export const generatedTrees = (seed: number, numRuns: number): Tree[] =>
  fc.sample(tree, { seed, numRuns, unbiased: true });
