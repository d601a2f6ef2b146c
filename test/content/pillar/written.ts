/** Trees that the built-in renderer must compile exactly as Salt does. */
import type { Tree } from "./site.ts";

const top = (...names: string[]) => `base:\n  '*':\n${names.map((name) => `    - ${name}\n`).join("")}`;
const inFolder = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));
const base = (files: Record<string, string>) => inFolder("base", files);

/** Each target assigns a file of its own, so the pillar's keys say which matched. */
function matching(targets: [target: string, type?: string][], settings = {}): Tree {
  const entries = targets.map(
    ([target, type], at) => `  ${target}:\n${type ? `    - match: ${type}\n` : ""}    - t${at}\n`,
  );
  const files = Object.fromEntries(targets.map((_, at) => [`t${at}.sls`, `t${at}: 1`]));
  const loads = [
    {},
    { id: "db2", grains: { os: "Rocky", roles: "db", ipv4: ["198.51.100.2"] } },
    { id: "7", grains: {} },
  ];
  return { files: base({ "top.sls": `base:\n${entries.join("")}`, ...files }), settings, loads };
}

const ROOTS = { pillar_roots: { prod: ["$ROOT/prod"], base: ["$ROOT/base"], dev: ["$ROOT/dev"], bare: [] } };
const ENVIRONMENTS = {
  ...base({ "top.sls": `${top("a")}dev:\n  'web*': [extra]`, "a.sls": "who: base\nbase: {{ saltenv }}" }),
  ...inFolder("dev", {
    "top.sls": "dev:\n  '*': [a]",
    "a.sls": "who: dev\ndev: {{ opts.pillarenv }}",
    "extra.sls": "extra: 1",
  }),
  ...inFolder("prod", { "top.sls": "prod:\n  '*': [a]", "a.sls": "who: prod\nprod: {{ sls }}" }),
};
const CHOICES = [
  {},
  { saltenv: "dev" },
  { pillarenv: "prod" },
  { saltenv: "prod", pillarenv: "dev" },
  { pillarenv: "nowhere" },
];

const LAYERS = base({
  "top.sls": top("one", "two", "three"),
  "one.sls": "app: {port: 80, hosts: [a, b], tls: {on: no}}\nlist: [1, {k: v}]\n1: int\nonly: one",
  "two.sls": "include: [part]\napp: {hosts: [b, c], tls: {cert: x}}\nlist: [1.0, 2, {k: v}]\ntrue: bool",
  "part.sls": "app: {port: 81, hosts: [p]}\npart: [x]",
  "three.sls": "only: {now: a map}\napp: {tls: ~}\nlist: [3]",
});
const OVERRIDES = [{}, { pillar_override: { app: { port: 1, hosts: ["o"] }, fresh: { a: [1] }, list: [9] } }];
const STRATEGIES = ["smart", "recurse", "aggregate", "overwrite", "list", "none", "unheard-of"];

const INCLUDES = base({
  "top.sls": top("app", "app.leaf", "again", "ring"),
  "app/init.sls": `include:
  - .leaf
  - users:
      defaults: {shell: zsh, uids: [1, 2]}
      key: people:staff
  - after
  - globbed.*
  - app/slashed
own: app
shared: {from: app}`,
  "app/leaf.sls": "include: [.sibling]\nleaf: {{ tpldir }}\nshared: {from: leaf, leaf: [1]}",
  "app/sibling.sls": "sibling: inner",
  "app/slashed.sls": "slashed: yes",
  "sibling.sls": "sibling: outer\nouter: also included",
  "users.sls": "shell: {{ shell }}\nuids: {{ uids }}",
  "after.sls": "after: {{ shell | default('unset') }}",
  "globbed/b.sls": "globbed: b\nb: 1",
  "globbed/a/init.sls": "globbed: a\na: 1",
  "globbed/init.sls": "globbed: never",
  "again.sls": "include:\n  - app: {key: copy}\n  - app: {key: twin}\ncopy: {shared: {more: 1}}",
  "ring.sls": "include: [ring2]\nring: 1",
  "ring2.sls": "include: [ring]\nring: 2\nring2: 2",
});

export const WRITTEN: Record<string, Tree> = {
  "no top file": { files: base({ "a.sls": "a: 1" }), loads: OVERRIDES },
  "scalars and key order": {
    files: base({
      "top.sls": top("a"),
      "a.sls":
        "z: 0644\n10: 1.0\n2: 1e3\nb: [yes, n, ~, 12:30, 2024-01-01, 0x1f, -0.0, 123456789012345678901234]\né: ü",
    }),
  },
  // biome-ignore format: a table
  "each matcher": matching([
    ["'web?'", "glob"], ["'W*'"], ["'db[0-9]'"], ["'w.b\\d$'", "pcre"], ["'eb'", "pcre"], ["web1,db2", "list"], ["web", "list"],
    ["'os:deb*'", "grain"], ["'roles:web'", "grain"], ["'site:rack:7'", "grain"], ["os", "grain"], ["'id:db2'", "grain"],
    ["'os:(Rocky|Alma)'", "grain_pcre"], ["192.0.2.0/24", "ipcidr"], ["198.51.100.2", "ipcidr"], ["'2001:db8::/32'", "ipcidr"],
    ["nonsense", "ipcidr"], ["'t0:1'", "pillar"], ["'t0:.'", "pillar_pcre"], ["'t1:1'", "pillar_exact"], ["7"], ["'7'"],
    ["'G@os:Debian and not db*'", "compound"], ["'( L@db2,x or E@^w ) and not S@192.0.2.7'"], ["'G|@site|name|north'"],
    ["'P@os:^R or I@t0:1'"], ["'* not G@roles:db'"], ["'X@web1 or 7'"],
  ]),
  nodegroups: matching(
    // biome-ignore format: a table
    [
      ["either", "nodegroup"], ["names", "nodegroup"], ["pattern", "nodegroup"], ["nested", "nodegroup"], ["words", "nodegroup"],
      ["absent", "nodegroup"], ["'N@absent'"], ["'G@os:Rocky and N@either'"], ["'not N@either'"], ["'G@os:Rocky and N@nested'"],
    ],
    {
      nodegroups: {
        either: "db* or web*",
        names: ["web1", "7"],
        pattern: "db\\d",
        nested: "N@either or N@names",
        words: ["G@os:Debian", "or", "7"],
      },
    },
  ),
  "order, and a target that comes twice": {
    files: base({
      "top.sls":
        "include: [more, absent]\nbase:\n  'w*': [{order: 2}, a]\n  '*': [{order: '-1'}, b]\n  'we*': [{order: late}, c]\n  web1: [a]",
      "more.sls": "include: [never]\nbase:\n  web1: [{order: 1.5}, d]",
      "never.sls": "base: {'*1': [absent]}",
      ...Object.fromEntries([..."abcd"].map((name) => [`${name}.sls`, `last: ${name}\n${name}: 1`])),
    }),
  },
  "a top file made from grains": {
    files: base({
      "main.sls":
        "base:\n  '{{ grains.id }}':\n{% for role in grains.roles %}    - roles.{{ role }}\n{% endfor %}    - ignore_missing: True",
      "roles/web.sls":
        "role: {{ salt['grains.get']('site:name') }}\nfor: {{ opts.id }}\nseen: {{ salt['pillar.get']('role', 'nothing') }}",
    }),
    settings: { state_top: "salt://main.sls" },
    loads: [
      {},
      {
        grains: {
          id: "someone else",
          roles: ["web", "../../etc/master", "{{ 7 * 7 }}"],
          site: { name: "a{{ 7 * 7 }}" },
        },
      },
    ],
  },
  "missing files": {
    files: base({
      "top.sls": `${top("a", "absent", "none*")}  other: [{ignore_missing: True}, excused]\n  web1: [excused]\nbare:\n  '*': [a]\nundefined:\n  '*': [a, b]`,
      "a.sls": "include: [gone, b, b, excused]\na: 1",
      "b.sls": "include: [lost]\nb: 1",
    }),
    settings: ROOTS,
  },
  "files of the wrong shape": {
    files: base({
      "top.sls": top("a", "b", "c", "d"),
      "a.sls": "- a list",
      "b.sls": "include: c\nb: 1",
      "c.sls": "[]",
      "d.sls": "include:",
    }),
  },
  "an environment with nothing under it": { files: base({ "top.sls": `${top("a")}dev:\n`, "a.sls": "a: 1" }) },
  "a target with nothing under it": { files: base({ "top.sls": `${top("a")}  db1:\n`, "a.sls": "a: 1" }) },
  "globs and several roots, to which file_ignore_glob does not apply": {
    files: {
      ...inFolder("r1", {
        "top.sls": top("'*s*'", "x", "'deep.?.[ab]'", "dotted.name"),
        "x.sls": "x: r1",
        "skip/s.sls": "skipped: 1",
      }),
      ...inFolder("r2", {
        "x.sls": "x: r2",
        "x/init.sls": "x: init",
        "Zs.sls": "s: Z",
        "as/init.sls": "s: a",
        "dotted.name.sls": "d: 1",
      }),
      ...inFolder("r2/deep", {
        "1/a.sls": "deep: 1a",
        "1/c.sls": "deep: 1c",
        "2/b/init.sls": "deep: 2b",
        "22/a.sls": "deep: no",
      }),
    },
    settings: { pillar_roots: { base: ["$ROOT/r[1]", "$ROOT/r2*", "$ROOT/absent"] }, file_ignore_glob: ["sk*"] },
  },
  environments: { files: ENVIRONMENTS, settings: ROOTS, loads: CHOICES },
  env_order: { files: ENVIRONMENTS, settings: { ...ROOTS, env_order: ["prod", "other", "base"] } },
  "the master's pillarenv": {
    files: ENVIRONMENTS,
    settings: { ...ROOTS, pillarenv: "dev" },
    loads: CHOICES.slice(0, 3),
  },
  pillarenv_from_saltenv: {
    files: ENVIRONMENTS,
    settings: { ...ROOTS, pillarenv: "base", pillarenv_from_saltenv: true },
    loads: CHOICES.slice(0, 4),
  },
  "one environment, with no merging": {
    files: ENVIRONMENTS,
    settings: { ...ROOTS, pillar_source_merging_strategy: "none" },
    loads: CHOICES.slice(0, 2),
  },
  __env__: {
    files: { ...ENVIRONMENTS, "common/top.sls": "{{ saltenv }}:\n  '*': [c]", "common/c.sls": "c: {{ saltenv }}" },
    settings: { pillar_roots: { __env__: ["$ROOT/__env__", "$ROOT/common"], prod: ["$ROOT/prod"] } },
    loads: [...CHOICES, { pillarenv: "feature/x" }],
  },
  includes: { files: INCLUDES },
  "includes that override": {
    files: INCLUDES,
    settings: { pillar_includes_override_sls: true, pillar_merge_lists: true },
  },
  "a merge through an alias": {
    files: base({
      "top.sls": top("a", "b"),
      "a.sls": "one: &shared {x: 1}\ntwo: *shared\nthree: {<<: *shared}",
      "b.sls": "one: {y: 2}",
    }),
  },
  "templates that import and match": {
    files: base({
      "top.sls": top("app", "later"),
      "app/init.sls": `{% from tpldir ~ '/map.jinja' import app with context %}
app: {{ app | json }}
web: {{ salt['match.compound']('G@roles:web and web*', minion_id=grains.id) }} {{ salt['match.compound']('G@os:Rocky or I@app:*') }}`,
      "app/map.jinja": `{% import_yaml 'app/defaults.yaml' as all %}{% set app = salt['grains.filter_by'](all, base='default') %}`,
      "app/defaults.yaml": "default: {user: root, port: 80}\nDebian: {user: www-data}",
      "later.sls": "#!jinja|yaml\nlater: {{ pillar.get('app') }}",
    }),
  },
  "ext_pillar_first with no ext_pillar": {
    files: base({
      "top.sls": `${top("a")}  'I@app:port:1': [b]`,
      "a.sls": "app: {seen: {{ 'app' in pillar }}, port: 2}",
      "b.sls": "b: 1",
    }),
    settings: { ext_pillar_first: true },
    loads: OVERRIDES,
  },
  "an on-demand source that is not allowed": {
    files: LAYERS,
    loads: [{ ext: { cmd_json: "echo {}" } }, { ext: "cmd_json" }],
  },
  "files as people save them": {
    files: base({
      "top.sls": top("crlf", "empty", "blank", "comments", "unended").replaceAll("\n", "\r\n"),
      "crlf.sls": "#!jinja|yaml\r\n{% set n = 1 %}\r\ntext: |\r\n  one\r\n  two\r\nn: {{ n }}\r\n",
      "empty.sls": "",
      "blank.sls": " \n\n",
      "comments.sls": "# nothing yet\n",
      "unended.sls": "last: line",
    }),
  },
  "an empty top file": { files: base({ "top.sls": "" }) },
  "a top file of comments": { files: base({ "top.sls": "# base:\n" }) },
  ...Object.fromEntries(
    STRATEGIES.flatMap((strategy) =>
      [false, true].map((lists) => [
        `the strategy ${strategy}${lists ? ", merging lists" : ""}`,
        {
          files: LAYERS,
          settings: { pillar_source_merging_strategy: strategy, pillar_merge_lists: lists },
          loads: OVERRIDES,
        },
      ]),
    ),
  ),
};
