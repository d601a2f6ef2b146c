/** Templates that Brine must render, and as Salt does. */
import type { Case } from "./rendering.ts";

/** One case on each line. `<NL>` is a newline within it. */
const linesOf = (text: TemplateStringsArray): string[] =>
  String.raw(text)
    .trim()
    .split("\n")
    .map((line) => line.replaceAll("<NL>", "\n"));

/** Expressions, with ` ; ` between those on one line. */
const printing = (text: TemplateStringsArray): Case[] =>
  linesOf(text).flatMap((line) => line.split(" ; ").map((expression) => ({ source: `{{ ${expression} }}` })));

const templates = (text: TemplateStringsArray): Case[] => linesOf(text).map((source) => ({ source }));

const VALUES = printing`
1_000 ; 0x1f + 0o7 + 0b11 ; 1e3 ; 1.5e-7 ; 1e16 ; 10 ** 30 ; True ; none ; "a" 'b' ; '\x41\u00e9\101\n\q\''
[1, 'a', none, (1,), (), 2.0] ; d ; ordered ; d ~ '' ; {'a': 'x\ty', 'b': ['x\ny', {'c': 'é\n"'}]}
{1: 'int', 1.0: 'float', true: 'bool', '1': 'text'} ; {(1, 2): 3}[(1, 2.0)] ; {none: 1}[none] ; [u, "it's", '"\'']
7 // -2 ; -7 % 3 ; 7 / 2 ; 4 / 2 ; -7.5 // 2 ; 7.5 % -2 ; 2 ** 3 ** 2 ; true + true ; -n ; 2.0 ** 3 ; 0.1 + 0.2
'ab' * 2 ; 2 * [1] ; (1,) + (2,) ; 1 ~ 2 * 3 ; 1 < 2 < 2 ; 1 == 1.0 == true ; [1] == (1,) ; [1, 2] < [1, 3] ; 'a' < 'B'
0 or '' or [] ; 1 and 'x' ; not d ; 'b' in d ; 3 not in l ; 'eb' in s ; 'y' if n > 9 ; 'y' if n > 9 else 'n' if n else 0
ordered == {'a': 2, 'z': 1} ; ordered == odict([('a', 2), ('z', 1)]) ; dict(a=1, **{'b': 2}) ; dict([(1, 2)], c=3)
s[0] ; s[-3:] ; s[::-2] ; u[2] ; u[1:3] ; u | length ; l[1:] ; l[5:1:-1] ; (1, 2, 3)[:2] ; l.0 ; l[true] ; l[9] is defined
d.a.x ; d['items'] ; d.items() | list ; d.keys() ; ordered.values() ; d.c is defined ; nothing.a is defined ; d[[]] is defined
range(3) ; range(10, 0, -3) | list ; range(5)[-1] ; 3 in range(5) ; range(0) | length ; [missing] ; missing is sequence
'%s=%05d %5.2f %-4s| %x %#o %e %g %r %%' % (s, -42, 2.675, 'a', 255, 8, 12345.678, 1e-5, u) ; '%(a)s' % {'a': l} ; '%s' % l
'%.0f %.0f %.1f' % (0.5, 1.5, 0.25) ; '%d' % 3.9 ; '%s-%s' | format(1, none) ; '%(a)03d' | format(a=5)
'{} {:>5} {:03d} {:.2f} {!r} {{}}'.format(1, 'a', 7, f, u) ; '{1}{0}{k[a].x}'.format('a', 'b', k=d) ; '{:,}'.format(1234567)
'{:*^7}|{:+x}|{:#010b}|{:.1%}|{:{}}|{:8}'.format('a', 255, 5, 0.256, 1, 4, f)
`;

const METHODS = printing`
s.split('.') ; s.split('.', 1) ; s.rsplit('.', 1) ; ' a  b c '.split() ; ' a  b c '.split(none, 1) ; ' a  b c '.rsplit(none, 1)
s.split(sep='-', maxsplit=0) ; lines.splitlines() ; lines.splitlines(true) ; s.partition('.') ; s.rpartition('x!')
s.lower() ; u.upper() ; s.title() ; s.capitalize() ; '..a.'.strip('.') ; ' a '.lstrip() ; s.rstrip('moc') ; u.find(' ')
s.startswith(('x', 'Web')) ; s.endswith('e', 0, 2) ; s.rfind('e') ; s.index('.') ; s.count('e') ; s.removeprefix('Web')
s.replace('.', '_') ; s.replace('e', '', 1) ; 'ab'.replace('', '-') ; '-'.join(words) ; '-5'.zfill(4) ; u.ljust(8, '.')
'a'.center(4) ; 'ab'.center(5, '*') ; '12'.isdigit() ; s.isalpha() ; 'a1'.isalnum() ; ' '.isspace() ; 'A1'.isupper()
u.encode() ; u.encode('utf-8').decode() ; l.index(1) ; l.count(3.0) ; (l.pop(), l.pop(0), l) ; (l.sort(reverse=true), l)
(l.append(4), l.extend('ab'), l.insert(-1, 0), l.remove(1), l.reverse(), l) ; (l.copy(), l.clear(), l)
d.get('z') ; d.get('z', 1) ; d.a.get('y', 1) ; (d.pop('b'), d.pop('z', 0), d.popitem(), d) ; ordered.copy() | yaml
(d.setdefault('b', 2), d.setdefault('c', []), d.update({'e': 1}, f=2), d.update([('g', 3)]), d) ; 'a' in d.keys()
`;

const FILTERS = printing`
missing | default('x') ; '' | default('x', true) ; nothing | d(1) ; d.a.z | default(none) ; d | count ; s | list | first
l | last ; [] | first is defined ; l | reverse | list ; u | reverse ; d | items | list ; d | attr('b') is defined
l | join ; users | join(', ', attribute='name') ; words | sort ; words | sort(true, true) ; users | sort(attribute='team,uid')
d | dictsort ; ordered | dictsort(by='value', reverse=true) ; users | groupby('team') | map(attribute='grouper') | list
range(5) | batch(2, 0) | list ; range(5) | slice(3, 'x') | list ; users | sum(attribute='uid') ; [[1], [2]] | sum(start=[])
users | map(attribute='shell', default='sh') | list ; words | map('upper') | join ; l | map('string') | map('center', 3) | list
l | select('odd') | list ; l | reject('>', 1) | list ; users | selectattr('on') | rejectattr('shell', 'defined') | list
users | selectattr('name', 'match', '[a-c]') | map(attribute='uid') | max ; [0, 1, ''] | select | list ; nothing | map('x') | list
'42' | int ; '4.9' | int ; 'x' | int(5) ; 'ff' | int(base=16) ; ' 1_0 ' | int ; nothing | int ; '1e3' | float ; 'x' | float
-2.5 | abs ; 2.5 | round ; 2.675 | round(2) ; 25 | round(-1) ; 2.11 | round(1, 'ceil') ; n | round(0, 'floor') ; l | avg
lines | indent ; lines | indent(2, true, true) ; lines | indent('> ') ; ' a ' | trim ; 'a-b (c d' | title ; 'aB' | capitalize
s | replace('.', 1) ; 'a few words in a row' | truncate(12, leeway=0) ; lines | wordcount ; 'a b/é&' | urlencode
{'a b': 'c/d'} | urlencode ; '<a href="x">' | e ; '<' | safe + '<' ; (l | json) + '"' ; (l | json) ~ '"' ; [s | json]
d | json ; d | json(false, 2) ; u | json ; (d, u, "<'>") | tojson ; d | tojson(indent=1, sort_keys=true) ; {1: 1e22, none: 1} | tojson
d | yaml ; d | yaml(false) ; users | yaml(none) ; ordered | yaml ; s | yaml ; '' | yaml ; nothing | yaml ; lines | yaml ; users | yaml
d | yaml(false) | indent(2) ; (d | yaml(false)).splitlines() | join('|') ; ['yes', '1', '0644', '2020-01-01', u] | yaml
d | dict_to_sls_yaml_params ; u | yaml_dquote ; "it's\nso" | yaml_squote ; 1e20 | yaml_encode ; lines | yaml_encode ; none | yaml_encode
users | pprint ; d | python ; 'a: [1, no]' | load_yaml ; '{"1": 1.0, "0": -0}' | load_json ; d | json | load_json
d | traverse('a:x:1') ; d | traverse('a/z', 0, '/') ; {} | set_dict_key_value('a:b', 1) ; d | update_dict_key_value('a', {'z': 1})
d | append_dict_key_value('a:x', 3) ; d | extend_dict_key_value('a:y', l) ; 'Yes' | to_bool ; -1 | to_bool ; 1.0 | to_bool
l | is_list ; s | is_iter ; s | sequence ; [1, 1.0, 2, [1], [1]] | unique ; l | union([4, 3]) ; l | intersect([2, 3, 9])
l | difference([1]) ; l | symmetric_difference([1, 9]) ; users | map(attribute='uid') | unique | sort ; words | min
[1, [2, [3, none]]] | flatten ; [1, [2, [3]]] | flatten(1) ; l | compare_lists([1, 5]) ; words | sorted_ignorecase
'x' | substring_in_list(['axb']) ; [0, 1] | exactly_one_true ; l | zip(words) | list ; l | product('ab') | list
l | zip_longest(words, fillvalue=0) | list ; '1.5' | to_num ; '0xF' | is_hex ; "a'b c" | quote ; 'aBcDE' | to_snake_case
'a_bc' | to_camelcase ; '/etc/' | path_join('/salt', '../x/') ; s | contains_whitespace ; s | skip ; [s, n] | map('method_call', 'split', '.') | list ; s | uuid
u | md5 ; s | sha1 ; s | sha256 ; s | sha512 ; u | base64_encode ; 'w6k=' | base64_decode ; '/w==' | base64_decode ; s | hmac_compute('k')
s | regex_search('(\d+)\.(x)?(\w+)') ; s | regex_match('(web)', ignorecase=true) ; s | regex_match('x') ; s | regex_escape
s | regex_replace('(?P<a>\w+)-(\d+)', '\\2_\\g<a>') ; 'abxd' | regex_replace('x*', '-') ; lines | regex_replace('^', '#', multiline=true)
u | regex_replace('\W', '.') ; 'a\n' | regex_replace('$', '!') ; '1.2.3' | regex_search('(\d\.)+')
'10.0.0.1' | is_ip ; '10.0.0.01' | is_ipv4 ; 'FE80:0::1' | ipv6 ; ['::1', 'x', '10.0.0.1/255.0.0.0'] | ipaddr ; s | ipv4
['8.8.8.8', '10.1.1.1', '127.0.0.1'] | ipv4('private') ; '10.0.0.1' | ip_host ; '10.0.0.5/29' | network_hosts ; '::/64' | network_size
['10.0.0.1', '11.0.0.1'] | filter_by_networks(['10.0.0.0/8']) ; ['::1', '1.1.1.1', s] | ipwrap
n is odd ; n is divisibleby 7 ; n is not number ; true is integer ; f is float ; d is mapping ; s is sequence ; n is iterable
(1,) is list ; s | json is string ; nothing is none ; n is sameas false ; n is in l ; n is ge(7) ; 'a' is lower ; range is callable
`;

const STATEMENTS = templates`
{% for x in l %}{{ loop.index }}{{ loop.revindex0 }}{{ loop.first }}{{ loop.last }}{{ loop.length }}{{ loop.cycle('a', 'b') }} {% endfor %}
{% for k, (a, b) in [(1, 'xy'), (2, [3, 4])] if k %}{{ loop.previtem | d }}{{ loop.nextitem | d }}{{ a }}{% endfor %}
{% for u in users %}{{ loop.changed(u.team | lower) }}{% endfor %}{% for x in [] %}a{% else %}none{% endfor %}
{% for x in l %}{% if x == 1 %}{% continue %}{% elif x == 2 %}{% break %}{% endif %}{{ x }}{% endfor %}
{% for x in l %}{% break %}{% else %}else after break{% endfor %}
{% for t in tree recursive %}{{ loop.depth }}{{ t.name }}{% if t.kids is defined %}({{ loop(t.kids) }}){% endif %}{% endfor %}
{% for x in l %}{% if x == 3 %}{% do l.append(0) %}{% endif %}{{ x }}{% endfor %}
{% set seen = [] %}{% for x in [1, 1, 2] if x not in seen %}{% do seen.append(x) %}{{ x }}{% endfor %}
{% for team, members in users | groupby('team') %}{{ team }}{{ members | length }}{% endfor %}
{% set g = l | map('string') %}{{ g | first }}{{ g | list }}{{ g | list }}{{ 'true' if g }}
{% set g = l | select %}{% do l.append(9) %}{{ g | list }}
{% set x = 1 %}{% for i in l %}{{ x }}{% set x = i %}{{ x }}{% endfor %}{{ x }}
{% for i in l %}{{ n is defined }}{% endfor %}{% set n = 1 %}
{% if false %}{% set n = 1 %}{% endif %}{{ n }}
{% set ns = namespace(a=0) %}{% for i in l %}{% set ns.a = ns.a + i %}{% endfor %}{{ ns.a }}{{ ns['a'] }}{{ ns.b is defined }}
{% set a, b = 1, 2 %}{% with a = b, b = a %}{{ a }}{{ b }}{% endwith %}{{ a }}
{% set text | upper | trim %} a {{ n }} {% endset %}{{ text }}{% filter replace('a', 'b') | indent(1, true) %}aa{% endfilter %}
{% macro m(a, b=a + 1) %}{{ a }}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1) }}{{ m(1, 2, 3, z=4) }}{{ m(*l, **d) }}
{% macro m(a) %}{{ a is defined }}{{ late }}{% endmacro %}{% set late = 1 %}{{ m() }}
{% macro down(k) %}{{ k }}{{ down(k - 1) if k }}{% endmacro %}{{ down(5) }}
{% macro each(xs) %}{% for x in xs %}<{{ caller(x) }}>{% endfor %}{% endmacro %}{% call(x) each(l) %}{{ x * n }}{% endcall %}
{% set c = cycler(1, 2) %}{% set j = joiner('|') %}{% for x in l %}{{ j() }}{{ c.next() }}{% endfor %}{{ c.current }}
{% raw %}{{ a }}{% if %}{% endraw %} {#- gone -#} {{- ' b ' -}} {%- print 1, 2 %} {{ '}}' }}{{ {'a': {'b': 1}} }}
{% if false %}{{ 1 | no_such_filter }}{% endif %}{% macro unused() %}{{ 1 | strftime }}{% endmacro %}{% profile as 'p' %}a{% endprofile %}
{% import_yaml "app/defaults.yaml" as y %}{% import_json "./data.json" as j %}{% import_text "app/note.txt" as t %}{{ [y, j, t] }}
{% load_yaml as y %}<NL>a: {{ n }}<NL>{% endload %}{% load_json as j %}[1]{% endload %}{% load_text as t %}x{% endload %}{{ y, j, t }}
{% from "app/map.jinja" import app as a, base, absent with context %}{{ a }}{{ base is sameas a }}{{ absent is defined }}
{% import "lib/macros.jinja" as m %}{% do m.seen.append(1) %}{% import "lib/macros.jinja" as again %}{{ m.pair('a') }}{{ again.seen }}{{ m }}
{% set n = 1 %}{% from "lib/macros.jinja" import pair %}{% from "lib/macros.jinja" import pair as p with context %}{{ pair(1) }}{{ p(1) }}
{% set y = 1 %}{% for x in l %}{% include "lib/sees.jinja" %}{{ x }}{% endfor %}{% include "lib/sees.jinja" without context %}
{% for x in l %}{% include "lib/sees.jinja" %}{{ loop.index }}{% endfor %}
{% include "none" ignore missing %}{% include ["none", "app/note.txt"] %}{% include "../../up" ignore missing %}
{% import "lib/where.jinja" as w %}{{ w }} {% include "lib/where.jinja" %} {% import "./where.jinja" as r %}{{ r }} {{ tpldir }}
{% import "top.jinja" as t %}{{ t }} {% include "lib/up.jinja" %}
#jinja2: {"trim_blocks": true, "lstrip_blocks": true}<NL>{% include "lib/blocks.jinja" %}<NL>c
#!jinja|yaml<NL>#jinja2: {"variable_start_string": "<<", "variable_end_string": ">>"}<NL><< n >> {{ n }}
#jinja2: trim_blocks: True<NL>{% if n %}<NL>a{% endif %}
`;

const SPACED = "a\n  {% if n %}\n  b {# c #}\n  {%+ endif +%}\n  {{ 'x\ny' }}\n  {% raw %}\n r\n  {% endraw %}\n\n";
const OPTIONS: Case["options"][] = [
  {},
  { trim_blocks: true },
  { lstrip_blocks: true, unknown: true },
  { TRIM_BLOCKS: true, lstrip_blocks: true, keep_trailing_newline: true },
  { newline_sequence: "\r\n" },
];

const SETTINGS: Case[] = [
  ...OPTIONS.flatMap((options) => [SPACED, SPACED.replaceAll("\n", "\r\n")].map((source) => ({ source, options }))),
  ...["", "\n", "a\r", "\ufeff{{ n }}", "{# only a comment #}\n"].map((source) => ({ source })),
  {
    source: "% for x in l:\n{{ x }} ## note\n  % endfor\nend",
    options: { line_statement_prefix: "%", line_comment_prefix: "##" },
  },
  {
    source: "[{{ missing }}{{ d.z | length }}{{ 1 if missing }}{% for x in missing %}x{% endfor %}]",
    allowUndefined: true,
  },
];

/** Where releases differ, Brine follows the newest. */
export const AS_IN_3008 = printing`ordered | string ; s | regex_search('\d+')`;

export const WRITTEN: Case[] = [...VALUES, ...METHODS, ...FILTERS, ...STATEMENTS, ...SETTINGS];

/** Salt fails on each of these, so Brine must give no output either. */
export const MISTAKES: Case[] = [
  ...printing`
missing ; d.z.y is defined ; missing == 1 ; 1 + '1' ; 1 / 0 ; 1 < 'a' ; [] in d ; d.get('a', default=1) ; l.index(9) ; n()
'%d' % 'a' ; '%s' % (1, 2) ; '{1}'.format(0) ; range(100001) ; raise('no') ; [1, 'a'] | sort ; l | select | length ; 1 | nope
[missing] | json ; {1: 1, 'a': 1} | json ; '{' | load_json ; l | max(attribute='a') ; ''.__class__.__mro__ ; dict(a=1, a=2) ; 01
('inf' | float) + f ; [n, false and ([][0] and 1)] ; s | regex_search('(') ; l | yaml_encode ; users | groupby('team') ; '\x4' ; (1, 2] ; 1 is odd is odd
`,
  ...templates`
{% for k in d %}{% do d.update({k ~ 1: 1}) %}{% endfor %}
{% set a, b = l %}
{% if n %}
{% break %}
{% for x in l %}{% macro m() %}{% continue %}{% endmacro %}{% endfor %}
{% for x in l %}{% set loop = 1 %}{% endfor %}
{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}
{% macro m(a) %}{% endmacro %}{{ m(1, a=2) }}
{% set d.a = 1 %}
{% filter length %}a{% endfilter %}
{% include "none" %}
{% from "app/map.jinja" import _own %}
{% import "lib/macros.jinja" as m %}{% import_yaml "./defaults.yaml" as y %}
{# open
{% raw %} open
`,
];
