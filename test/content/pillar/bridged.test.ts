/** Pillars that Brine and a real worker share, against those that Salt compiles alone. */
import { expect, test } from "bun:test";
import { openStandaloneBridge } from "../../../src/content/bridge/standalone.ts";
import { openLog } from "../../../src/observe/log.ts";
import { repr } from "../../../src/python/repr.ts";
import { decodeValue } from "../../../src/python/value.ts";
import { matrix } from "../../interop/fleet.ts";
import { RELEASES, type Release } from "../../support/releases.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { GRAINS, Site, stockPillars, type Tree } from "./site.ts";

/** It tells all that it can see, and leaves marks wherever it can for the next minion to find. */
const PROBE = `
def ext_pillar(minion_id, pillar, shape, extra_minion_data=None):
    marks = [__context__.get("mark"), __opts__.get("mark"), __salt__["config.get"]("mark")]
    __context__["mark"] = __opts__["mark"] = minion_id
    if minion_id == "broken":
        raise ValueError("no such host")
    grains = [__grains__["os"], __salt__["grains.get"]("os"), __salt__["grains.get"]("only_first")]
    seen = {"id": minion_id, "grains": grains, "marks": marks, "keys": list(pillar), "env": __opts__["pillarenv"]}
    shared = {"n": 1.0}
    aliased = {"left": shared, "right": shared} if minion_id == "aliased" else {}
    return {"seen": seen, "extra": extra_minion_data, "one": {shape: [2], 7: b"\\xff" if minion_id == "bytes" else None}, "locked": "abc", **aliased}
`;

const REVERSE = "def render(text, *args, **kwargs):\n    return text[::-1]\n";

const FILES = {
  "base/top.sls": "base:\n  '*': [a]\n  'I@seen:id:db2': [b]\n  python: [c]\n  lost: [absent]",
  "base/a.sls":
    "one: &shared {x: 1, 2: 2.0}\ntwo: *shared\nrows: &rows [*shared, [1]]\nagain: *rows\nleft: {more: 1}\nfrom_ext: {{ pillar.get('seen', {}).get('id') }}",
  "base/b.sls": "b: matched on what came first",
  "base/c.sls": "#!py\ndef run():\n    return {'c': __grains__['id']}",
  "ext/pillar/probe.py": PROBE,
  "ext/renderers/reverse.py": REVERSE,
};

const HOARDING = {
  "base/top.sls": "base: {'*': [a]}",
  "base/a.sls": `{% for name, ids in [('opts', opts.site.opts), ('config', salt['config.get']('site:config'))] %}
{% do ids.append(grains.id) %}
{{ name }}: {{ ids | list | json }}
{% endfor %}`,
  "ext/pillar/hoard.py": `
def ext_pillar(minion_id, pillar):
    hoards = {"ext": __opts__["site"]["ext"], "given": __salt__["config.get"]("site")["given"]}
    for ids in hoards.values():
        ids.append(minion_id)
    return {name: list(ids) for name, ids in hoards.items()}
`,
};

const LOADS = [
  { grains: { ...GRAINS, only_first: "secret" }, pillarenv: "base", extra_minion_data: { rack: 7 } },
  { id: "db2", grains: { os: "Rocky", id: "web1" } },
  { pillar_override: { one: { x: "over" } } },
  { ext: { probe: "asked" } },
  ...["aliased", "bytes", "broken", "lost", "python"].map((id) => ({ id })),
];

const EXT = { extension_modules: "$ROOT/ext", ext_pillar: [{ probe: "y" }], on_demand_ext_pillar: ["probe"] };
const DECRYPT = { decrypt_pillar: [{ locked: "reverse" }], decrypt_pillar_renderers: ["reverse"] };
const EXCLUDED = { ext_pillar: [{ cmd_json: "false" }, { probe: "y" }], exclude_ext_pillar: ["cmd_json"] };

const SITES: Record<string, [tree: Tree, handedOver: string[]]> = {
  "ext_pillar after the files": [
    { files: FILES, settings: { ...EXT, ...DECRYPT, ...EXCLUDED }, loads: LOADS },
    ["python"],
  ],
  ext_pillar_first: [
    { files: FILES, settings: { ...EXT, ext_pillar_first: true }, loads: LOADS },
    ["aliased", "bytes", "python"],
  ],
  "ext_pillar_first with decrypt_pillar": [
    { files: FILES, settings: { ...EXT, ...DECRYPT, ext_pillar_first: true }, loads: LOADS.slice(1, 3) },
    [],
  ],
  "no top file": [
    { files: FILES, settings: { ...EXT, state_top: "absent.sls", ext_pillar_first: true }, loads: LOADS.slice(0, 3) },
    [],
  ],
};

async function throughBridge(release: Release, site: Site) {
  const brine = { ...site.settings.brine, salt_python: stockProgram(release, "python"), bridge_workers: 1 };
  const bridge = await openStandaloneBridge(await openLog("silent"), { ...site.settings, brine });
  try {
    const compiled = [];
    for (const load of site.loads) compiled.push(await site.compile(load, bridge));
    return compiled;
  } finally {
    await bridge.close();
  }
}

const NAMES = Object.keys(SITES);
for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3008.4", "3006.29"] })) {
  await describeWithSalt(`one worker on Salt ${release}, for one minion after another`, [release], () => {
    test.each(release === "3008.4" ? NAMES : matrix({ full: NAMES, covering: NAMES.slice(0, 1) }))(
      "%s",
      async (name) => {
        const [tree, handedOver] = SITES[name] as (typeof SITES)[string];
        const site = new Site(tree);
        const [compiled, [expected]] = await Promise.all([throughBridge(release, site), stockPillars(release, [site])]);
        expect(compiled.map(({ pillar }) => repr(decodeValue(pillar)))).toEqual(expected as string[]);
        expect(expected?.[1]).toContain("'seen': {'id': ");
        expect(site.loads.filter((_, at) => compiled[at]?.handedOver).map(({ id }) => id)).toEqual(handedOver);
      },
    );

    test("what a template or a source adds to a setting is gone for the next minion", async () => {
      const settings = {
        extension_modules: "$ROOT/ext",
        ext_pillar: [{ hoard: [] }],
        site: { opts: [], config: [], ext: [], given: [] },
      };
      const site = new Site({ files: HOARDING, settings, loads: [{ id: "first" }, { id: "second" }] });
      const [first, second] = (await throughBridge(release, site)).map(({ pillar }) => repr(decodeValue(pillar)));
      expect(first).toBe("{'opts': ['first'], 'config': ['first'], 'ext': ['first'], 'given': ['first']}");
      expect(second).toBe(String(first).replaceAll("first", "second"));
    });
  });
}

await describeWithSalt("other settings that need Salt", ["3008.4"], () => {
  test("a git_pillar that cannot be loaded is an error, not a smaller pillar", async () => {
    const settings = { ext_pillar: [{ git: ["master file:///absent"] }], git_pillar_provider: "pygit2" };
    const [compiled] = await throughBridge("3008.4", new Site({ files: FILES, settings }));
    expect(repr(decodeValue(compiled?.pillar as Buffer))).toStartWith("{'_errors': ");
    expect(String(compiled?.causes)).toContain("git_pillar_provider");
  });

  test("pillar_opts adds the master's config to the files that Brine renders", async () => {
    const site = new Site({ files: FILES, settings: { pillar_opts: true, ret_port: 5506 } });
    const [compiled] = await throughBridge("3008.4", site);
    expect(compiled?.handedOver).toBeUndefined();
    expect(repr(decodeValue(compiled?.pillar as Buffer))).toMatch(/^\{'one': .*'master': \{.*'ret_port': 5506/);
  });
});
