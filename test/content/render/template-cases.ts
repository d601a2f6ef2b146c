/** Files to render, as YAML or as the expression whose value is to be compared. */
export const GRAINS = `{id: web1, os: Ubuntu, os_family: Debian, osmajorrelease: 22, roles: [db, web], virtual: null, ratio: 1.0,
  disks: [{sda: 1}, {7: seven}, plain], ports: {80: http, true: set, ~: none}, app: {from: grains, list: [1]}, note: "_|-", slot: "bay[1]"}`;

export const PILLAR = `{app: {from: pillar, port: 80, list: [2, 3], deep: {a: [1]}}, empty: null, names: [a, b], note: pillar,
  tier: gold, master: {via: master}, locker: "sdb://vault/x"}`;

export const MASTER = "site: {name: north, size: 3, load: 2.0, tags: [a, no]}\nnumbered: {1: a}\n";

/** The output is a quoted Python `repr`, which shows types and order. */
export const showing = (expression: string): string => `a: {{ [${expression}] | string | json }}\n`;

const TABLE = "{'base': {'a': 1, 'n': {'x': 1}}, 'Red*': {'a': 2}, 'Deb[a-z]an': {'n': {'y': 2}}, 'default': {'a': 4}}";

// biome-ignore format: a table
export const EXPRESSIONS = [
  "saltenv, sls, tpldir, tplfile, tpldot, slspath, slsdotpath, slscolonpath, sls_path, tplpath, proxy",
  "grains.app | pprint, pillar.app.keys() | string",
  "grains.os, grains['roles'], pillar.app, pillar.get('nothing')",
  ...["os", "roles:1", "roles:-1", "roles:2", "roles:x", "disks:sda", "disks:7", "disks:2", "os:0", "ports:80", "ports:yes", "ports:None",
    "ports:0x50", "ports:8_0", "ports: 80", "virtual", "virtual:a", "missing", "", "*", "/dev/sda", "app:a b", "ratio"].map((key) => `salt['grains.get']('${key}', 'D')`),
  "salt.grains.get('missing'), salt.grains.get('app|from', delimiter='|'), salt.grains.get(key='x', default=none), salt.grains.get(['app', 'list', 0])",
  "salt['grains.item']('os', 'app:from', 'x'), salt['grains.item']('x', default=none), salt['grains.items']().os, salt['grains.ls']()",
  "salt['grains.has_value']('virtual'), salt['grains.has_value']('x'), salt['grains.equals']('osmajorrelease', '22')",
  ...["", ", base='base'", ", 'os'", ", 'os', default='base'", ", 'os', default='x'", ", 'os', default='x', base='base'", ", 'os', {'m': 1}, 'x'",
    ", merge={'n': {'z': 3}}, base='base'", ", merge=''", ", grain='missing'"].map((rest) => `salt['grains.filter_by'](${TABLE}${rest})`),
  "salt['grains.filter_by']({'web': 1, 'db': none}, 'roles'), salt['grains.filter_by']({22: 'int'}, 'osmajorrelease'), salt['grains.filter_by']({'None': 0}, 'virtual')",
  "salt['pillar.get']('app:port'), salt['pillar.get']('x'), salt['pillar.get']('x', none), salt['pillar.get']('empty', 1), salt['pillar.get']('app/port', delimiter='/')",
  ...["'app', {'list': [3, 9], 'z': 1, 'deep': {'b': 2}}", "'app', {'list': [3, 9]}, merge_nested_lists=true", "'names', ['b', 'c']", "'names', {'a': 1}",
    "'app', [1]", "'x', {'a': 1}", "'x', [1]", "'tier', 'd'", "'empty', {'a': 1}", "'x'"].map((args) => `salt['pillar.get'](${args}, merge=true)`),
  "salt['pillar.item']('tier', 'x'), salt['pillar.item']('x', default=0), salt['pillar.keys']('app'), salt['pillar.raw']('names'), salt['pillar.raw']('x'), salt['pillar.raw']().tier",
  "salt['pillar.filter_by']({'g*': 1, 'default': 2}, 'tier')",
  ...["site", "site:size", "site:x", "app", "app:from", "app:port", "via", "note", "nginx:lookup", "mysql", "os", "empty", "__cli", "__role"].map((key) => `salt['config.get']('${key}', 'D')`),
  "salt['config.get']('app:from', omit_grains=true), salt['config.get']('names', merge='recurse'), salt['config.get']('x', merge=none)",
  "salt['config.option']('site'), salt['config.option']('tier'), salt['config.option']('via'), salt['config.option']('x'), salt['config.option']('x', 0)",
  "opts.id, opts['site'].load, opts.get('__cli'), opts.get('x'), opts.get('x', 1), 'x' in opts, 'site' in opts, opts.x is defined, opts is mapping, opts | traverse('site:name'), opts | traverse('x:y', 1)",
  ...["", ", 'overwrite'", ", 'list'", ", none", ", merge_lists=true", ", 'none', merge_lists=true"].map((rest) => `salt['slsutil.merge']({'a': {'b': [1], 'c': 1}, 'z': 0}, {'a': {'b': [2]}, 'y': 0}${rest})`),
  "salt['slsutil.update']({'a': {'b': 1}}, {'a': {'c': 2}}), salt['slsutil.update']({'a': {'b': 1}}, {'a': {'c': 2}}, false)",
  "salt['slsutil.merge_all']([{'a': [1]}, {'a': [2]}, {'b': 1}], merge_lists=true), salt['slsutil.boolstr']([]), salt['slsutil.boolstr'](1, 'on', 'off')",
  "salt['defaults.merge']({'a': [1]}, {'a': [2]}, true), salt['defaults.merge']({'a': 1}, none), salt['defaults.merge'](none, {'a': 1}, in_place=false)",
  "salt['defaults.update']({'x': {'l': [2]}, 'y': none}, {'l': [1]}), salt['defaults.deepcopy']([(1, 2), {'a': 1}])",
  ...["md5_digest", "sha256_digest", "sha512_digest", "digest", "base64_b64encode", "base64_encodestring"].map((name) => `salt['hashutil.${name}']('é' * 40), salt['hashutil.${name}']('')`),
  "salt.hashutil.digest('a', 'sha256'), salt.hashutil.hmac_compute('a', 'b'), salt.hashutil.base64_b64decode('w6k='), salt.hashutil.base64_decodestring('/w==\\n')",
  "salt['log.debug']('x'), salt.log.error(message=nothing), 'pillar.get' in salt",
  "salt['match.glob']('web*', grains.id), salt['match.glob']('web*', 'db1'), salt['match.list']('a,web1', 'web1'), salt['match.pcre']('w.b', minion_id='web1')",
  "salt['match.compound']('web* and G@os:Ubuntu', 'web1'), salt['match.compound']('G@os:Ubuntu and not ( P@roles:x.* )'), salt['match.grain']('roles:db'), salt['match.grain_pcre']('os:Deb')",
  "salt['match.filter_by']({'db*': 1, 'web*': {'a': 1}}, minion_id='web1', merge={'b': 2}), salt['match.filter_by']({'os:x': 1, 'default': 2}, 'grain')",
];

export const IMPORTED = {
  "lib/map.jinja": "{% import_yaml tpldir ~ '/data.yaml' as data %}{% set where = [tpldir, tplfile] %}",
  "lib/data.yaml": "a: &a {n: 0644}\nb: *a\nc: !!binary aGk=\nos: {{ grains.os }}",
  "lib/plain.yaml": "\ufefflist: [1]\r\n",
  "lib/data.json": '{"a": [1, 1.0, null]}',
  "app/near.jinja": "{% set near = tpldir %}",
};

// biome-ignore format: a table
export const FILES = [
  "", " \n\t\n", "# only\n", "{# only #}", "a: 1", "- a", "0", "[]", "text", "\ufeffa: 1\r\nb: |\r\n  x\r\n", "\ufeff{% set a = 1 %}\r\na: {{ a }}\r\n",
  "a: |\n  x\n", "a: |+\n  x\n\n", "a: |\r\n  x", "a: |\r  x\r", "#!yaml\na: '{{ 1 }}'", "#!yaml  \r\na: '{{ 1 }}'", "#! jinja | yaml\na: {{ 1 }}", "#!yaml_jinja\na: {{ 1 }}",
  "#!/bin/sh\na: {{ 1 }}", "\ufeff#!yaml\na: 1", "\ufeff#!jinja|yaml\na: {{ 1 }}", "\n#!py\na: 1", "#!yaml", '#!json\n{"b": [1, 1.0, 1e2, null], "a": "\\u00e9"}', "#!json\n \n",
  '#!jinja|json\n{"a": {{ 1 + 1 }}}', '#!json_jinja\r\n{"a": 1}\r\n', '#jinja2: {"trim_blocks": true}\na: |\n  {% if 1 %}\n  x\n  {% endif %}\n',
  `{% from 'lib/map.jinja' import data, where %}{% do data.a.update({'n': 1}) %}${showing("data, where, tpldir")}`,
  `{% from './near.jinja' import near %}{% import_json 'lib/data.json' as data %}${showing("near, data")}`,
  // Twice, since the second is served from the caches.
  ...Array(2).fill(`{% import_yaml 'lib/plain.yaml' as data %}{% do data.list.append(2) %}${showing("data")}`),
  "{% include 'absent.yaml' ignore missing %}a: 1",
  `{% set table = {'Debian': {'a': 1}} %}{% do salt['grains.filter_by'](table, merge={'b': 2}) %}${showing("table")}`,
  `{% set a = {'n': {}} %}{% set b = {'m': {}} %}{% do salt['defaults.merge'](a, b) %}{% do a.m.update({'x': 1}) %}${showing("a, b")}`,
];

/** Each with a part of its message. Salt fails too. */
// biome-ignore format: a table
export const MISTAKES: [file: string | Uint8Array, message: string][] = [
  ["a: 1\nb: 2\na: 3\n", "line 3: the YAML cannot be read: a key is given twice"],
  ["{% for n in [1, 1] %}\n{{ n }}: x\n{%- endfor %}", "line 3 of the YAML that Jinja made cannot be read"],
  ["a: 1\n{% load_yaml as b %}\n\tc\n{% endload %}", "line 2: line 2 of the YAML cannot be read: a tab"],
  [Buffer.from("a: é", "latin1"), "the file is not UTF-8"],
  [Buffer.from("\ufeffa: 1", "utf16le"), "the file is not UTF-8"],
  ["#!json\n{a: 1}", "JSON"],
  ["{% import 'absent.jinja' as a %}", "absent.jinja"],
  [showing("salt['grains.get'](nothing)"), "nothing"],
  [showing("salt['grains.get']()"), "needs the argument 'key'"],
  [showing("salt['pillar.keys']('tier')"), "holds no dict"],
  [showing("salt['slsutil.merge']({}, [])"), "only dicts can be merged"],
  [showing("salt['defaults.merge'](none, {})"), "only dicts can be merged"],
];

/** Each with a part of its message. */
// biome-ignore format: a table
export const DECLINED: [file: string, message: string][] = [
  ["#!py\ndef run(): return {}", "line 1: the renderer 'py' is not built in"],
  ["#!jinja|yaml|gpg\na: 1", "the renderer 'jinja|yaml|gpg'"],
  ["#!jinja\na: 1", "the renderer 'jinja'"],
  ["#!jinja -s|yaml\na: 1", "the renderer 'jinja -s|yaml'"],
  ["\ufeff#!yaml\na: '{{ 1 }}'", "byte-order mark"],
  [`\n${showing("salt['cmd.run']('true')")}`, "line 2: the function salt['cmd.run'] is not built in"],
  [showing("salt.network.ip_addrs()"), "the module salt.network"],
  [showing("'mine.get' in salt"), "salt['mine.get']"],
  [showing("salt['pillar.get']('a', saltenv='base')"), "the argument 'saltenv' of pillar.get"],
  [showing("salt['match.compound']('G@os:Ubuntu and web*')"), "without the argument minion_id"],
  [showing("salt['config.get']('site') | pprint"), "pprint of"],
  [showing("salt['slsutil.merge'](pillar, {}) | pprint"), "pprint of"],
  [showing("pillar | last"), "the last key"],
  [showing("[pillar] | pprint"), "pprint of"],
  [showing("pillar.items() | string"), "printing a dict's items()"],
  [showing("opts.cachedir"), "the option 'cachedir'"],
  [showing("opts.numbered"), "a key in numbered"],
  [showing("opts.keys()"), "the attribute 'keys' of opts"],
  [showing("salt['config.get']('id')"), "the option 'id'"],
  [showing("salt['config.get']('locker')"), "sdb://"],
  [showing("salt['config.get']('hosts.file')"), "Salt's default for hosts.file"],
  [showing("salt['config.get']('app', merge='recurse')"), "a merge of several sources"],
  [showing("salt['slsutil.merge']({}, {}, 'aggregate')"), "aggregate"],
  [showing("grains.roles.append(1)"), "changing a value"],
  [showing("salt['defaults.merge'](salt['pillar.get']('app'), {'a': 1})"), "changing a value"],
  ["{% include '/etc/hostname' %}", "/etc/hostname"],
  ["{% include 'lib/../../master' %}", "lib/../../master"],
];
