import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { loadMaster, loadMinion, loadSyndic } from "../../src/config/load.ts";
import { fromPythonRegex } from "../../src/config/python-regex.ts";
import { plain } from "../../src/config/tree.ts";
import { MASTER_DEFAULTS, MINION_DEFAULTS } from "../../src/config/verdicts/defaults.ts";
import { isSaltSetting, MASTER_VERDICTS } from "../../src/config/verdicts/master.ts";
import { MINION_VERDICTS } from "../../src/config/verdicts/minion.ts";
import { namesOf } from "../../src/config/verdicts/table.ts";
import { parseTree } from "../../src/config/yaml.ts";
import { RELEASES } from "../support/releases.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";
import { type ConfigFiles, folderWith, mistakesIn } from "./folder.ts";

type Options = Record<string, unknown>;

function parseSaltYaml(text: string): unknown {
  const mistakes = [];
  const tree = parseTree(text, "YAML", mistakes);
  expect(mistakes).toEqual([]);
  return tree && plain(tree);
}

// biome-ignore format: a table
const DOCUMENTS = [
  ...[
    "yes", "No", "ON", "off", "y", "tRue", "~", "Null", "None", "", "0644", "089", "-010", "0", "00", "0x1F", "0b11", "0o7",
    "1_000", "1e3", "1.0e+3", ".5", "5.", "1:30", "1:30.5", "10:61", "12:34:56", "2020-01-02", "1.2.3", "'1'", "a#b", "a #b",
    "'a'#b", "!!str 1", "!!int '7'", "!!float 1", "[a,\nb]", "{b: [1,\n2]\n}", "'one\ntwo'", ">\n  one\n  two\n",
  ].map((value) => `a: ${value}`),
  "{2.0: a, 1.10: b, 007: c}",
  "a: &a {x: 1, y: 1}\nb: &b {z: 2}\nc:\n  x: 3\n  <<: [*a, *b]",
];

const PATTERNS = ["/\\.git($|/)", "(?i)\\.BAK\\Z", "\\Aa{,2}b", "(?P<c>.)(?P=c)", "[]x]", "^[^]]+$", "[{,2}]"];
const PATHS = ["/srv/.git/a", "/srv/.gitignore", "x.bak", "aab", "aaab", "b", "a]", "10"];

const MASTERS: ConfigFiles[] = [
  {},
  { master: "root_dir: $DIR\npki_dir: keys\ncachedir: $DIR/cache\nsock_dir: /run/s\nhash_type: SHA512" },
  { master: "cachedir: /c\nsock_dir: /a/rather/long/folder\nnodegroups: [{a: web*}, {b: [x, y]}]" },
  {
    master: "file_roots: {'2.0': [$DIR/srv/*]}\nfile_ignore_glob: '*.swp'",
    "srv/a/f": "",
    "srv/b/f": "",
    "srv/.c/f": "",
  },
  {
    master: "timeout: 1\nenv_order: [main]\nnodegroups: {main: a}\ninclude: [in/*, last]",
    "master.d/a.conf": "timeout: 2\nenv_order: [a, b]\nnodegroups: {a: a}\ninclude: ../nested",
    "master.d/b.conf": "env_order: [c, a]\nnodegroups: {b: b}\nsyndic_wait: 2",
    nested: "timeout: 3",
    "in/x": "syndic_wait: 3\njinja_env: {a: 1}",
    last: "jinja_env: {b: 2}",
  },
  { master: "environment: old\nfileserver_backend: [roots, git, hg, svn, minion]\nbrine: {salt_python: /bin/false}" },
  { master: "environment: old\nsaltenv: new" },
  { master: "default_include: other/*", "master.d/a.conf": "timeout: 2", "other/a": "syndic_wait: 2" },
];

const MINIONS: ConfigFiles[] = [
  { minion: "id: 0123" },
  { minion: "id: 10.0" },
  { minion: "id: a\nappend_domain: b.c\nappend_minionid_config_dirs: [pki_dir, cachedir]\nroot_dir: $DIR" },
  {
    minion: "root_dir: $DIR",
    "etc/salt/minion_id": "cached\n",
    "minion.d/a.conf": "grains: {mode: 0644, on_call: no}",
  },
];

/** Brine keeps these in forms of its own, which the tests of their features hold against Salt. */
const RESHAPED = ["brine", "decrypt_pillar", "event_return", "ext_job_cache", "master_tops", "peer", "reactor"];

/** Salt puts these among its options as it runs, and the includes are gone before any verdict. */
const NO_SETTINGS = ["minion_id", "pillar", "default_include"];

for (const release of RELEASES) {
  await describeWithSalt(`beside the loaders of Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = new Reference([stockProgram(release, "python"), join(import.meta.dir, "stock-reference.py")]);
    });
    afterAll(() => salt.stop());

    /** Compares every setting that this release has too. */
    async function expectSame(role: string, dir: string, ours: Options): Promise<void> {
      const stock = await salt.call<Options>(role, dir, Object.keys(ours));
      expect(Object.keys(stock).length).toBeGreaterThan(Object.keys(ours).length / 2);
      expect(Object.fromEntries(Object.keys(stock).map((name) => [name, ours[name]]))).toEqual(stock);
    }

    test("YAML means the same", async () => {
      for (const text of DOCUMENTS) expect([text, parseSaltYaml(text)]).toEqual([text, await salt.call("yaml", text)]);
    });

    test("regular expressions match the same", async () => {
      for (const pattern of PATTERNS) {
        const ours = PATHS.filter((path) => new RegExp(`${fromPythonRegex(pattern)}`).test(path));
        expect([pattern, ours]).toEqual([pattern, await salt.call("search", pattern, PATHS)]);
      }
    });

    test("a master has the same settings", async () => {
      for (const dir of MASTERS.map(folderWith)) {
        // Log levels have other names here, and Salt's default user is whoever runs it.
        const { log_level, user, ...read } = loadMaster(dir).settings;
        const ours = Object.entries(read)
          .filter(([name]) => !RESHAPED.includes(name))
          .map(([name, value]) => [name, value instanceof Map ? Object.fromEntries(value) : value]);
        await expectSame("master", dir, Object.fromEntries(ours));
      }
    });

    // 3008 has dropped it, but a config that was kept through the upgrade still means it.
    test.skipIf(release === "3008.4")("keep_jobs counts as in Salt", async () => {
      for (const master of ["keep_jobs: 2", "keep_jobs: 0", "keep_jobs: 2\nkeep_jobs_seconds: 60"]) {
        const dir = folderWith({ master });
        expect(loadMaster(dir).settings.keep_jobs_seconds).toBe(await salt.call("keep_jobs_seconds", dir));
      }
    });

    test("a minion has the same settings", async () => {
      for (const dir of MINIONS.map(folderWith)) {
        const { uplink, log_level, user, ...ours } = loadMinion(dir).settings;
        const [first] = uplink.masters;
        await expectSame("minion", dir, { ...ours, ...uplink, master: first?.name, master_port: first?.port });
      }
    });

    test("a syndic has the same uplink", async () => {
      const master = "syndic_master: [a, b]\nsyndic_master_port: 5506\ntransport: tcp\nkeysize: 4096";
      for (const minion of ["master_port: 1", "syndic_master: [c]\nsyndic_master_port: 2"]) {
        const dir = folderWith({ master, minion: `id: relay\nroot_dir: $DIR\n${minion}` });
        // Salt lets the port that this host publishes on leak into its uplink.
        const { masters, publish_port, ...ours } = loadSyndic(dir).settings.uplink;
        const addresses = { master: masters.map(({ name }) => name), master_port: masters[0]?.port };
        await expectSame("syndic", dir, { ...ours, ...addresses });
      }
    });

    test("every setting of a master has a verdict", async () => {
      const names = await salt.call<string[]>("master_names");
      expect(names).toContain("gitfs_remotes");
      expect(names.filter((name) => !isSaltSetting(name) && !NO_SETTINGS.includes(name))).toEqual([]);
    });

    const ROLES = [
      ["master", loadMaster, MASTER_DEFAULTS, MASTER_VERDICTS],
      ["minion", loadMinion, MINION_DEFAULTS, MINION_VERDICTS],
    ] as const;

    test.each(ROLES)("a %s refuses none of Salt's defaults", async (role, load, _defaults, table) => {
      const stock = await salt.call<Options>(
        "defaults",
        role,
        [...table.refused, ...(table.needsSalt ?? [])].flatMap(namesOf),
      );
      expect(mistakesIn(load, { [role]: JSON.stringify(stock) })).toEqual([]);
    });

    if (release !== RELEASES.at(-1)) return;
    test.each(ROLES)("a %s knows the newest defaults of the settings it ignores", async (role, _load, defaults) => {
      const stock = await salt.call<Options>("defaults", role, [...defaults.keys()]);
      expect(Object.fromEntries(defaults)).toMatchObject(stock);
    });
  });
}
