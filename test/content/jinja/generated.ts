/** Templates made from a seed. Most make sense, and some mix types or syntax at random. */
import type { Case } from "./rendering.ts";

/** Each `$name` in a rule stands for one of that name's choices. Past a depth, only the first few are chosen. */
type Rule = { leaves: string[]; branches: string[] };

const choices = (text: string): string[] => text.trim().split(/ ; |\n\s*/);
const rule = (leaves: string, branches = leaves): Rule => ({ leaves: choices(leaves), branches: choices(branches) });
const { raw } = String;

const RULES: Record<string, Rule> = {
  any: rule(
    "$int ; $float ; $text ; $list ; $dict ; $bool ; none",
    `$int ; $float ; $text ; $text ; $list ; $dict ; $bool ; $lazy ; missing ; ($any, $any) ; ($any if $any) ; ($any or $any)
    ($any and $any) ; $list[$int] ; $dict[$key] ; $dict.get($key, $any) ; ($list | $pick) ; ($any | default($any, $bool))
    ($dict | traverse('a:x:0', $any)) ; ($any | json | load_json) ; ($text | to_num) ; ($any $operator $any) ; ($any | $filter)`,
  ),
  small: rule("0 ; 1 ; 2 ; 3 ; -1 ; -2 ; 5 ; 9"),
  int: rule(
    "$small ; $small ; n ; 255 ; 1234567 ; 9007199254740993 ; true",
    `($int $operator $int) ; (-$int) ; ($any | int) ; ($text | length) ; ($list | length) ; $text.$search($text)
    $text.$search($text, $small, $small) ; ($int | round($small)) ; ($text | int(0, 16)) ; ($list | sum)`,
  ),
  float: rule(
    "f ; 0.0 ; 1.0 ; -0.5 ; 0.1 ; 2.675 ; 1e16 ; 1.5e-5 ; 99999.95 ; -1234.5 ; 1e300",
    `($float $operator $float) ; ($int / $int) ; ($float $operator $int) ; ($any | float) ; ($float | round($small))
    ($float | round($small, 'floor')) ; ($float | abs) ; ([$float, $float, $int] | sum) ; (-$float)`,
  ),
  piece:
    rule(raw`a ; b ; A ; ab ; \x20 ; \x20\x20 ; \n ; \t ; \r ; . ; , ; - ; _ ; : ; :\x20 ; # ; \' ; " ; \\ ; / ; < ; 0 ; 1 ; 12
    e ; é ; 😀 ; \x85 ; \xa0 ; \x7f ; \u2028 ; yes ; null ; ~ ; [ ; * ; long words to make a line fold somewhere`),
  text: rule(
    "s ; u ; lines ; '' ; '$piece' ; '$piece' ; '$piece$piece' ; '$piece$piece$piece$piece' ; '$piece$piece$piece$piece$piece$piece'",
    `($any ~ $any) ; ($text + $text) ; ($text * $small) ; $text[$bound:$bound] ; $text[$bound:$bound:$small] ; $text.$textMethod
    $text.$textMethod ; ($text | $textFilter) ; ($text | $textFilter) ; ($any | $writer) ; ($any | $writer) ; ($list | join($text))
    $formatted ; $text.join($list)`,
  ),
  bool: rule(
    "true ; false",
    `($any $comparison $any) ; ($text $comparison $text) ; ($list $comparison $list) ; ($int $comparison $float) ; (not $any)
    ($any in $list) ; ($key in $dict) ; ($text in $text) ; ($any in $lazy) ; ($any is $test) ; ($any | to_bool) ; $text.$textTest`,
  ),
  list: rule(
    "l ; words ; [] ; [$text, $text, $text] ; [$int, $float, $int] ; ($int, $text) ; users",
    `[$any, $any] ; ($list + $list) ; $list[$bound:$bound:$small] ; ($lazy | list) ; ($lazy | list) ; ($any | list) ; $text.$splitter
    ($list | sort($bool, $bool)) ; ($dict | dictsort) ; ($list | $combiner($list)) ; ($list | unique) ; ($lazy | unique | sort)
    ($list | flatten) ; ($list | sort(attribute=$key))`,
  ),
  lazy: rule(
    "range($small) ; range($small, $small, $small) ; $dict.keys() ; $dict.values() ; $dict.items()",
    `($list | map('$mapped')) ; ($list | select('$test')) ; ($lazy | reject('$test')) ; ($list | reverse) ; ($lazy | reverse)
    ($list | batch($small, $any)) ; ($list | slice($small)) ; ($list | zip($lazy)) ; ($list | map(attribute=$key, default=$any))`,
  ),
  dict: rule(
    "d ; ordered ; {} ; {$key: $any}",
    "{$key: $any, $key: $any, $key: $any} ; {$text: $any, $text: $any} ; odict(b=$any, a=$any)",
  ),
  key: rule("'a' ; 'b' ; 'name' ; 'keys' ; '1' ; 1 ; 1.0 ; true ; 0 ; none ; (1, 'a')"),
  bound: rule("$small ; $small ; none"),
  operator: rule("+ ; - ; * ; / ; // ; %"),
  comparison: rule("== ; != ; < ; <= ; > ; >="),
  search: rule("find ; rfind ; count"),
  pick: rule("first ; last ; min ; max"),
  combiner: rule("union ; intersect ; difference ; symmetric_difference"),
  mapped: rule("string ; int ; upper ; length ; list ; json"),
  filter: rule(
    "$pick ; $mapped ; $textFilter ; abs ; round ; sum ; sort ; unique ; reverse ; sequence ; is_iter ; avg ; ipaddr ; items",
  ),
  test: rule(
    "defined ; none ; string ; number ; mapping ; sequence ; iterable ; odd ; lower ; upper ; list ; callable ; escaped",
  ),
  splitter: rule(
    "split() ; split(none, $small) ; rsplit(none, $small) ; split($text, $small) ; rsplit($text, $small) ; splitlines($bool) ; partition($text) ; rpartition($text)",
  ),
  textTest: rule(
    "startswith($text) ; endswith($text, $small) ; startswith($text, $small, $small) ; isalnum() ; isdigit() ; isspace()",
  ),
  textMethod:
    rule(`strip() ; rstrip($text) ; lstrip($text) ; upper() ; lower() ; title() ; capitalize() ; replace($text, $text)
    replace($text, $text, $small) ; center($small) ; rjust($small, $text) ; zfill($small) ; removesuffix($text)`),
  textFilter:
    rule(`trim ; title ; capitalize ; lower ; indent($small, $bool, $bool) ; truncate(9, $bool, $text, 0) ; urlencode ; e
    safe ; quote ; regex_escape ; base64_encode ; base64_decode ; md5 ; to_snake_case ; to_camelcase ; path_join($text) ; wordcount
    replace($any, $any) ; reverse ; is_hex`),
  writer:
    rule(`string ; json ; json(false, $small) ; tojson ; yaml ; yaml ; yaml(false) ; yaml(false) ; yaml(none) ; yaml_encode
    yaml_dquote ; yaml_squote ; pprint`),

  data: rule(
    "$phrase ; $phrase ; 1 ; 1e16 ; none ; true ; [] ; {}",
    "[$data, $data, $data] ; {$phrase: $data, $phrase: $data} ; odict(b=$data, a=$data) ; {2: $data, 1.5: $data} ; $phrase",
  ),
  phrase: rule("'$piece' ; '$piece$piece$piece' ; ('$piece$piece$piece$piece' * 9)"),
  formatted:
    rule(`('%$flag$flag$width$precision$letter' % $number) ; ('%$flag$width$precision$letter|%s' % ($any, $any))
    '{:$align$sign$zero$width$comma$precision$type}'.format($number) ; '{!r:$align$width$precision}{}'.format($any, $any)`),
  number: rule("$int ; $float"),
  flag: rule("$none ; $none ; - ; + ; 0 ; # ; $space"),
  width: rule("$none ; 1 ; 8 ; 13"),
  precision: rule("$none ; $none ; .0 ; .1 ; .3 ; .17"),
  letter: rule("s ; r ; d ; x ; X ; o ; e ; f ; g ; G"),
  align: rule("$none ; $none ; < ; > ; ^ ; = ; *^ ; 0>"),
  sign: rule("$none ; $none ; + ; - ; $space ; +#"),
  zero: rule("$none ; $none ; 0"),
  comma: rule("$none ; $none ; $none ; , ; _"),
  type: rule("$none ; d ; b ; X ; e ; f ; g ; %"),

  searched: rule(raw`'$subject' | regex_search('$pattern') ; '$subject' | regex_match('$pattern', $bool, $bool)
    '$subject' | regex_replace('$pattern', '<\\g<0>>', multiline=$bool) ; '$subject' | regex_replace('($pattern)$pattern', '\\1\\n')`),
  subject: rule("$unit$unit$unit ; $unit$unit$unit$unit$unit$unit$unit"),
  unit: rule(raw`a ; a ; b ; b ; A ; 1 ; \n ; \x20 ; 😀`),
  pattern: rule(
    "$atom$repeat ; $atom$repeat$atom$repeat",
    "$pattern$pattern ; $pattern|$pattern ; ($pattern)$repeat ; ($pattern)$repeat$pattern ; (?:$pattern)$repeat ; (?=$pattern) ; (?!$pattern) ; $place$pattern ; $pattern$place ; ($pattern|)$repeat",
  ),
  atom: rule(raw`a ; b ; . ; [ab] ; [^a] ; \\w ; \\d ; \\s`),
  place: rule(raw`^ ; $ ; \\b ; \\Z ; (?<=a)`),
  repeat: rule("$none ; $none ; * ; + ; ? ; *? ; +? ; ?? ; {2} ; {,2}"),

  addressed: rule("$ip | $ipFilter ; [$ip, $ip, $ip] | $ipFilter"),
  ip: rule(
    "'$octet.$octet.$octet.$octet$prefix' ; '$group:$group::$group$prefix' ; '$group::$prefix' ; '::$group' ; $text",
  ),
  octet: rule("0 ; 1 ; 2 ; 10 ; 16 ; 100 ; 127 ; 168 ; 169 ; 172 ; 192 ; 224 ; 254 ; 255 ; 256 ; 01"),
  group: rule("0 ; 1 ; 2001 ; db8 ; FE80 ; fc00 ; ff02 ; 00a ; ffff"),
  prefix: rule("$none ; $none ; $none ; /29 ; /31 ; /32 ; /128 ; /255.255.255.252 ; /0.0.0.7 ; /"),
  ipFilter: rule(
    "is_ip ; is_ipv4 ; ipv6 ; ipaddr ; ipaddr('private') ; ipaddr('public,multicast') ; is_ip('ll') ; ip_host ; network_size ; ipwrap",
  ),

  body: rule("$statement", "$statement$statement ; $statement$statement$statement"),
  statement: rule(
    `{{ $value }} ; {{ $value }} ; {% set $name = $value %} ; {% set $name = $value %} ; {% include 'lib/sees.jinja' %}
    {{ loop.$loopField if loop is defined }} ; {{ m($value) if m is defined }} ; {% set ns.v = $value %} ; {{ ns.v }}`,
    `{% if $condition %}$body{% endif %} ; {% if $condition %}$body{% elif $condition %}$body{% else %}$body{% endif %}
    {% for $name in $items %}$body{% endfor %} ; {% for $name in $items if $condition %}$body$jump$body{% else %}$body{% endfor %}
    {% for $name in $items recursive %}$body{{ loop([1]) if loop.depth < 2 }}{% else %}$body{% endfor %}
    {% with $name = $value %}$body{% endwith %} ; {% set $name %}$body{% endset %} ; {% filter upper %}$body{% endfilter %}
    {% macro m($name, z=$value) %}$body{{ z }}{% endmacro %}$body ; {% call($name) twice() %}$body{% endcall %}
    {% import 'lib/sees.jinja' as $name with context %}{% set $name = 0 %} ; {% load_text as $name %}$body{% endload %}`,
  ),
  program: rule(
    "{% set ns = namespace(v=0) %}{% macro twice() %}{{ caller(1) }}{{ caller(2) }}{% endmacro %}$body$body$body",
  ),
  name: rule("x ; y ; n"),
  value: rule("$name | d('?') ; $name | d('?') ; $small ; $name | d ~ $small"),
  condition: rule("true ; false ; $name is defined ; $name | d == 1 ; ns.v"),
  items: rule("l ; [] ; [1] ; 'ab'"),
  loopField: rule("index ; last ; length ; revindex"),
  jump: rule("$none ; {% if $condition %}{% break %}{% endif %} ; {% if $condition %}{% continue %}{% endif %}"),

  spaced: rule("$gap$tag$gap$tag$gap$tag$gap"),
  tag: rule(`{%$trim if n $trim%}$gap{%$trim endif $trim%} ; {{$trim n }} ; {{ n -}} ; {#$trim c $trim#} ; {#$trim#}
    {%$trim raw %}$gap{%$trim endraw $trim%} ; {% raw -%}$gap{% endraw %} ; $newline$space%% do n$gap ; $space## c$gap`),
  trim: rule("$none ; $none ; - ; +"),
  gap: rule("$none ; $blank ; $blank$blank ; $blank$blank$blank ; $blank$blank$blank$blank"),
  blank: rule("$space ; $space ; $newline ; $newline ; $tab ; $return ; a"),

  soup: rule(
    "{{ $chain }} ; {{ $chain }} ; {{ $chain }} ; {{ $chain $token }} ; {{ l$token$token$token }} ; {% $word $chain %}{{ n }}",
  ),
  chain: rule("$term $joint $term", "$term $joint $chain"),
  term: rule(
    "n ; 0 ; 1 ; 2 ; 3 ; l.1",
    "n ; 2 ; -$term ; not $term ; $term | abs ; $term is odd ; $term is not eq 2 ; ($chain)",
  ),
  joint: rule("+ ; - ; * ; // ; % ; ~ ; < ; == ; and ; or ; if ; if n else ; , ; in l or"),
  word: rule("set ; set n = ; do ; print ; include"),
  token: rule(
    "n ; l ; 1 ; 0 ; 'a' ; - ; + ; * ; ** ; ~ ; . ; , ; : ; = ; == ; ( ; ) ; [ ; ] ; | ; not ; in ; is ; if ; else ; or ; odd ; abs ; (1) ; [0]",
  ),

  none: { leaves: [""], branches: [] },
  space: { leaves: [" "], branches: [] },
  tab: { leaves: ["\t"], branches: [] },
  newline: { leaves: ["\n"], branches: [] },
  return: { leaves: ["\r"], branches: [] },
};

export const FAMILIES = {
  values: "{{ $any }}",
  text: "{{ [$text] }}",
  lists: "{{ $list }}",
  writers: "{{ $data | $writer }}",
  formats: "{{ $formatted }}",
  patterns: "{{ $searched }}",
  addresses: "{{ $addressed }}",
  scopes: "$program",
  spacing: "$spaced",
  syntax: "$soup",
};

export function generate(family: keyof typeof FAMILIES, seed: number, count: number): Case[] {
  let draws = 0;
  const below = (limit: number): number => Bun.hash.xxHash32(`${family} ${draws++}`, seed) % limit;
  const expand = (text: string, depth: number): string =>
    text.replace(/\$([a-zA-Z]+)/g, (_, name: string) => {
      const { leaves, branches } = RULES[name] as Rule;
      const among = branches.length > 0 && below(6) >= depth ? branches : leaves;
      return expand(among[below(among.length)] as string, depth + 1);
    });
  const optionsOf = (): Case["options"] => ({
    trim_blocks: below(2) === 0,
    lstrip_blocks: below(2) === 0,
    keep_trailing_newline: below(4) === 0,
    ...(below(3) === 0 && { line_statement_prefix: "%%", line_comment_prefix: "##" }),
  });
  return Array.from({ length: count }, () => ({
    source: expand(FAMILIES[family], below(3)),
    options: family === "spacing" ? optionsOf() : undefined,
    allowUndefined: below(8) === 0,
  }));
}
