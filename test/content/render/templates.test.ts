import { afterAll, beforeAll, expect, test } from "bun:test";
import { rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { LimitExceeded, Unsupported } from "../../../src/content/jinja/failures.ts";
import { Options } from "../../../src/content/render/options.ts";
import type { SlsFile } from "../../../src/content/render/scope.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import type { Dict, Value } from "../../../src/python/value.ts";
import { folderWith } from "../../config/folder.ts";
import { RELEASES } from "../../support/releases.ts";
import { writeFiles } from "../../support/scratch.ts";
import { describeWithSalt } from "../../support/suite.ts";
import type { Reference } from "../../wire/reference.ts";
import { minionScope, siteWith, stockRenders } from "./site.ts";
import { attempt, startStock } from "./stock.ts";
import { DECLINED, EXPRESSIONS, FILES, MISTAKES, showing } from "./template-cases.ts";

const OPTIONS: [config: string, files: string[]][] = [
  ["renderer: yaml", ["a: '{{ 1 }}'", "#!jinja|yaml\na: {{ 1 }}"]],
  ["renderer: json_jinja", ['{"a": {{ 1 }}}']],
  ["allow_undefined: True", ["a: x{{ nothing }}"]],
  ["jinja_trim_blocks: True\njinja_lstrip_blocks: True", ["a: |\n  {% if 1 %}\n  x\n  {% endif %}\n  y"]],
  [
    "jinja_sls_env: {line_statement_prefix: '%'}\njinja_env: {trim_blocks: True}",
    ["% set a = 1\na: |\n  {% if 1 %}\n  {{ a }}{% endif %}"],
  ],
  [
    "pillar_merge_lists: True\npillar_raise_on_missing: True",
    [showing("salt['pillar.get']('app', {'list': [9]}, true), salt['pillar.get']('x', 1)")],
  ],
];

for (const release of RELEASES) {
  await describeWithSalt(`files beside Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = startStock(release);
    });
    afterAll(() => salt.stop());

    async function expectSame(texts: string[], config?: string): Promise<void> {
      const site = siteWith(texts, config);
      const stock = await stockRenders(salt, site);
      const rows = texts.map((text, index) => ({ text, ours: attempt(() => site.render(index)), stock: stock[index] }));
      expect(rows.filter(({ ours, stock }) => !("value" in ours && Bun.deepEquals(ours, stock)))).toEqual([]);
    }

    test("the #! line, line ends, imports and changes in place give the same", () => expectSame(FILES));

    test("the variables and the functions give the same", () => expectSame(EXPRESSIONS.map(showing)));

    test("a mistake fails in both", async () => {
      const site = siteWith(MISTAKES.map(([file]) => file));
      const stock = await stockRenders(salt, site);
      for (const [index, [, message]] of MISTAKES.entries()) {
        expect(() => site.render(index)).toThrow(message);
        expect([message, stock[index]]).toEqual([message, { failure: expect.any(String) }]);
      }
    });

    test("no option that Salt has is taken for absent", async () => {
      const { config, settings } = siteWith([]);
      const options = new Options(settings, minionScope());
      const names = await salt.call<string[]>("option_names", config);
      expect(names.length).toBeGreaterThan(300);
      expect(
        names.filter((name) =>
          Bun.deepEquals(
            attempt(() => options.contains(name)),
            { value: "bool False" },
          ),
        ),
      ).toEqual([]);
    });

    if (release !== RELEASES.at(-1)) return;

    test.each(OPTIONS)("the settings are honoured: %j", (config, files) => expectSame(files, config));

    test("a top file and an init.sls know their place", async () => {
      const text = showing(EXPRESSIONS[0] as string);
      const site = siteWith([]);
      const root = folderWith({ "top.sls": text, "one.sls": text, "a/b/init.sls": text });
      const places = [
        ["top.sls", ""],
        ["one.sls", "one"],
        ["a/b/init.sls", "a.b"],
        ["a/b/init.sls", "a/b"],
        ["a/b/init.sls", "a.b.init"],
      ];
      const slsFiles = places.map(([name = "", sls = ""]) => ({ path: join(root, name), saltenv: "base", sls }));
      const ours = slsFiles.map((file) => attempt(() => site.templates.render(file, minionScope())));
      expect(ours).toEqual(await stockRenders(salt, { ...site, slsFiles }));
    });

    test("a reaction gives the same", async () => {
      const texts = [
        "tag, data.id, saltenv, sls, tpldir, tplfile, slspath, pillar, opts.site, opts['__role']",
        "salt['pillar.get']('a', 1), salt['config.get']('site:size'), salt.hashutil.md5_digest(data.id)",
      ].map(showing);
      texts.push(`{% import_yaml 'lib/plain.yaml' as imported %}${showing("imported")}`);
      const { config, slsFiles, templates } = siteWith(texts);
      const given = { tag: "a/b", data: { id: "{{ 1 }}" } };
      const variables = loadYaml(JSON.stringify(given)) as Map<string, Value>;
      const scope = { pillar: new Map(), opts: new Map() };
      const ours = slsFiles.map((file) => attempt(() => templates.render({ ...file, sls: "", variables }, scope)));
      expect(ours).toEqual(
        await salt.call(
          "reaction_files",
          config,
          slsFiles.map(({ path }) => [path, "", given]),
        ),
      );
    });
  });
}

test.each(DECLINED)("what is not built in is declined by name: %j", (text, message) => {
  const { render, slsFiles } = siteWith([text]);
  expect(() => render(0)).toThrow(Unsupported);
  expect(() => render(0)).toThrow(message);
  expect(() => render(0)).toThrow(`${slsFiles[0]?.path}, line `);
});

test.each([
  "grains.os",
  "grains",
  "salt['grains.get']('os')",
  "salt['config.get']('x')",
  "opts.get('x')",
  "salt['match.glob']('*')",
])("a reaction cannot know %s", (expression) => {
  const { templates, slsFiles } = siteWith([showing(expression)]);
  expect(() => templates.render(slsFiles[0] as SlsFile, { pillar: new Map(), opts: new Map() })).toThrow(Unsupported);
});

test.each(["renderer_blacklist: [jinja]", "renderer_whitelist: [yaml]"])("%s is not passed over", (config) => {
  const { render } = siteWith(["a: 1", "#!yaml\na: 1"], config);
  expect(() => render(0)).toThrow(Unsupported);
  expect(render(1)).toEqual(new Map([["a", 1n]]));
});

test.each([
  ["", "var/cache/salt/master/extmods/modules/slsutil.py"],
  ["extension_modules: ext", "ext/renderers/jinja.py"],
  ["module_dirs: [$DIR/more]", "more/_modules/slsutil/__init__.py"],
  ["render_dirs: [$DIR/more]", "more/jinja.py"],
])("a site's own module takes the place of what is built in: %j, %s", (config, module) => {
  const site = siteWith(["a: {{ salt.slsutil.boolstr(1) }}", "#!yaml\na: true"], config);
  expect(site.render(0)).toEqual(site.render(1));
  writeFiles(dirname(site.config), { [module]: "" });
  expect(() => site.render(0)).toThrow("the site's own");
  expect(site.render(1)).toEqual(new Map([["a", true]]));
});

test.each(["disable_modules: [slsutil]", "whitelist_modules: [test]", "use_yamlloader_old: True"])(
  "%s is left to Salt",
  (config) => {
    expect(() => siteWith(["a: {{ salt.slsutil.boolstr(1) }}"], config).render(0)).toThrow(Unsupported);
  },
);

test("a default is a variable, unless Salt has a use for its name", () => {
  const { templates, slsFiles } = siteWith(["a: {{ port }}"]);
  const render = (name: string): Value =>
    templates.render({ ...(slsFiles[0] as SlsFile), variables: new Map([[name, 80n]]) }, minionScope());
  expect(render("port")).toEqual(new Map([["a", 80n]]));
  for (const name of ["grains", "context"]) expect(() => render(name)).toThrow(`a default named '${name}'`);
});

test("an edit is seen at once, even one that keeps the size and the time", () => {
  const { root, render } = siteWith(["{% import_yaml 'n.yaml' as n %}a: {{ n }}"]);
  const path = join(root, "n.yaml");
  writeFileSync(path, "1");
  const { atime, mtime } = statSync(path);
  expect((render(0) as Dict).get("a")).toBe(1n);
  writeFileSync(path, "2");
  utimesSync(path, atime, mtime);
  expect((render(0) as Dict).get("a")).toBe(2n);
  rmSync(path);
  expect(() => render(0)).toThrow("n.yaml");
});

test("a change to one result does not reach the next", () => {
  const { render } = siteWith(["#!yaml\na: [1]"]);
  ((render(0) as Dict).get("a") as Value[]).push(2n);
  expect((render(0) as Dict).get("a")).toEqual([1n]);
});

test("a file that is too large, and a merge of a dict that holds itself, exceed a limit", () => {
  const endless = "{% set a = {} %}{% do a.update({'a': a}) %}{% do salt['slsutil.update'](a, a) %}";
  const { render } = siteWith([Buffer.alloc(17 * 1024 * 1024, "#"), endless]);
  expect(() => render(0)).toThrow(LimitExceeded);
  expect(() => render(1)).toThrow(LimitExceeded);
});
