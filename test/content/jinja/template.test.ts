import { describe, expect, test } from "bun:test";
import {
  LimitExceeded,
  type RenderFailure,
  TemplateError,
  Unsupported,
  unsupported,
} from "../../../src/content/jinja/failures.ts";
import { DEFAULT_LIMITS, type Limits, withinLimits } from "../../../src/content/jinja/limits.ts";
import { bind, dataFunction, share } from "../../../src/content/jinja/objects.ts";
import { renderTemplate, Template } from "../../../src/content/jinja/template.ts";
import type { Value } from "../../../src/python/value.ts";
import { outcomeWithBrine } from "./rendering.ts";

const outcome = (source: string): string | RenderFailure => outcomeWithBrine({ source });

function render(template: Template | string, variables: Record<string, Value>): string {
  return renderTemplate(typeof template === "string" ? new Template("a.sls", template) : template, {
    variables: new Map(Object.entries(variables)),
    load: () => undefined,
    parseYaml: () => null,
  });
}

describe("a failure names its file, line and cause", () => {
  test.each([
    ["a\n{{ 1 | strftime }}", Unsupported, "app/init.sls, line 2: the filter 'strftime' is not built in"],
    ["\n\n{% extends 'x' %}", Unsupported, "app/init.sls, line 3: the tag 'extends' is not built in"],
    [
      "{{ [1,\n 'a'.casefold()] }}",
      Unsupported,
      "app/init.sls, line 2: the attribute 'casefold' of a str is not built in",
    ],
    ["{{ ('a', 'b') | unique | list }}", Unsupported, "app/init.sls, line 1: the order of a set is not built in"],
    [
      "{{ [l, l] | yaml }}",
      Unsupported,
      "app/init.sls, line 1: writing YAML that holds one list or dict twice is not built in",
    ],
    [
      "{% include '/etc/passwd' %}",
      Unsupported,
      "app/init.sls, line 1: the template path '/etc/passwd' is not built in",
    ],
    ["{% include 'a/../../b' %}", Unsupported, "app/init.sls, line 1: the template path 'a/../../b' is not built in"],
    ["{% if 0 %}\r\n{% elif d.z %}{% endif %}", TemplateError, "app/init.sls, line 2: a dict has no 'z'"],
    ['#jinja2: {"trim_blocks": true}\n{{ raise("no role") }}', TemplateError, "app/init.sls, line 2: no role"],
    ["{% for x in l %}\n", TemplateError, "app/init.sls, line 1: expected 'endfor', found the end of the file"],
    ["{{ n 'secret' }}", TemplateError, "app/init.sls, line 1: expected '}}', found a literal"],
    ["{% include 'lib/broken.jinja' %}", TemplateError, "lib/broken.jinja, line 2: expected an expression, found '}}'"],
    [
      "{% import 'lib/failing.jinja' as m %}{{ m.fails() }}",
      TemplateError,
      "lib/failing.jinja, line 3: 'missing' is undefined",
    ],
  ])("%j", (source, kind, message) => {
    expect(outcome(source)).toBeInstanceOf(kind);
    expect(outcome(source)).toHaveProperty("message", message);
  });
});

describe("the runtime is out of reach", () => {
  const holders = [
    "s",
    "n",
    "l",
    "d",
    "none",
    "(1,)",
    "range",
    "range(1)",
    "namespace()",
    "s.split",
    "(d | json)",
    "m",
  ];
  const names = [
    "constructor",
    "__proto__",
    "prototype",
    "toString",
    "length",
    "size",
    "text",
    "members",
    "body",
    "output",
  ];

  test.each(holders)("through %s", (holder) => {
    for (const name of names) {
      for (const access of [`${holder}.${name}`, `${holder}['${name}']`, `${holder} | attr('${name}')`]) {
        const result = outcome(`{% import 'top.jinja' as m %}{{ (${access}) is defined }}`);
        if (!(result instanceof Unsupported)) expect(`${access}: ${result}`).toBe(`${access}: False`);
      }
    }
  });

  test("such names are no variables, filters, tests, tags or keywords", () => {
    expect(outcome("{{ constructor is defined }} {{ globalThis is defined }}")).toBe("False False");
    for (const source of [
      "{{ 1 | constructor }}",
      "{{ 1 is toString }}",
      "{% valueOf %}",
      "{{ s | trim(constructor=1) }}",
    ]) {
      expect(outcome(source)).toBeInstanceOf(Error);
    }
  });

  test("as keys they are ordinary", () => {
    expect(outcome(`{{ ('{"__proto__": {"constructor": 1}}' | load_json)['__proto__'].constructor }}`)).toBe("1");
  });
});

describe("limits", () => {
  const SMALL: Limits = { steps: 200_000, depth: 30, size: 10_000 };
  const limited = (source: string, size: number, limits = SMALL) =>
    withinLimits(limits, () => outcome(source.replaceAll("N", String(size))));
  const doubled = "{% set ns = namespace(v=[1]) %}{% for _ in range(N) %}{% set ns.v = [ns.v, ns.v] %}{% endfor %}";

  test.each([
    ["{% for a in range(N) %}{% for b in range(N) %}{% endfor %}{% endfor %}", 100, 1000],
    ["{% for x in l if x < N %}{% do l.append(l | length) %}{% endfor %}", 100, 1e9],
    ["{% macro m(k) %}{{ m(k - 1) if k }}{% endmacro %}{{ m(N) }}", 20, 40],
    ["{% for x in [N] recursive %}{{ loop([x - 1]) if x }}{% endfor %}", 20, 40],
    ["{% for x in range(N) %}0123456789{% endfor %}", 1000, 1001],
    ["{{ 'a' * N }}", 10_000, 1e12],
    ["{{ ([0] * N) | length }}", 10_000, 1e12],
    ["{{ '%Ns' % 1 }}", 100, 1e12],
    ["{{ '{:N}'.format(1) }}", 100, 1e12],
    ["{{ lines | indent(N) }}", 100, 9000],
    ["{{ ('a' * N).replace('a', 'a' * N) }}", 100, 9000],
    ["{{ d | json(indent=N) }}", 100, 9000],
    ["{{ l | batch(N, 0) | list }}", 100, 1e12],
    ["{{ l | slice(N) | list | length }}", 100, 1e12],
    ["{{ '10.0.0.0/N' | network_hosts | length }}", 24, 1],
    ["{{ ('a' * N) | regex_match('(?:a+)+b') }}", 5, 50],
    [`${doubled}{{ ns.v }}`, 5, 25],
    [`${doubled}{{ ns.v | tojson }}`, 5, 25],
    [`${doubled}{{ ns.v == [ns.v] }}`, 5, 25],
  ])("%s passes at %d and is stopped at %d", (source, fitting, excessive) => {
    expect(limited(source, fitting)).toBeString();
    expect(limited(source, excessive)).toBeInstanceOf(LimitExceeded);
  });

  test.each([
    "{% include 'lib/itself.jinja' %}",
    "{% do l.append(l) %}{{ l }}",
    "{% set a, b = [], [] %}{% do a.extend([a, 1]), b.append(b) %}{{ a < b }}",
    "{% set ns = namespace(g=l) %}{% for _ in range(100000) %}{% set ns.g = ns.g | select %}{% endfor %}{{ ns.g | list }}",
  ])("what has no end is stopped by default: %s", (source) => {
    expect(outcome(source)).toBeInstanceOf(LimitExceeded);
  });

  test("the caller's clock stops a render, and the next starts afresh", () => {
    const source = "{% for a in range(N) %}{% endfor %}";
    let looks = 0;
    function check(): void {
      if (++looks > 3) throw new LimitExceeded("the render takes too long");
    }
    const stopped = limited(source, 100_000, { ...DEFAULT_LIMITS, check });
    expect(stopped).toHaveProperty("message", "app/init.sls, line 1: the render takes too long");
    expect(limited(source, 100_000)).toBe("");
  });
});

describe("what the caller gives", () => {
  test("a compiled template keeps nothing from one render to the next", () => {
    const source =
      "{% macro m(a=[]) %}{% do a.append(id) %}{{ a }}{% endmacro %}{% if id == 'a' %}{% set x = 1 %}{% endif %}";
    const template = new Template("a.sls", `${source}{{ m() }} {{ x is defined }}`);
    expect(["a", "b"].map((id) => render(template, { id }))).toEqual(["['a'] True", "['b'] False"]);

    const importing = "{% from 'lib/macros.jinja' import seen %}{% do seen.append(1) %}{{ seen }}";
    expect([outcome(importing), outcome(importing)]).toEqual(["[1]", "[1]"]);
  });

  test("a shared value can be read and copied, but not changed", () => {
    const opts = share(new Map([["roots", ["/srv"]]]));
    expect(render("{% set c = opts.copy() %}{% do c.update(a=1) %}{{ c }}", { opts })).toBe(
      "{'roots': ['/srv'], 'a': 1}",
    );
    for (const change of [
      "opts.pop('roots')",
      "opts.roots.append(1)",
      "opts.roots.sort()",
      "opts | set_dict_key_value('a', 1)",
    ]) {
      expect(() => render(`{% do ${change} %}`, { opts })).toThrow(Unsupported);
    }
    expect(opts).toEqual(new Map([["roots", ["/srv"]]]));
  });

  test("a function gets its arguments as in Python, and its failure gets the place of the call", () => {
    const get = dataFunction("get", (args, keywords) => {
      const values = bind("get", { key: undefined, default: "" }, args, keywords);
      return values[0] === "odd" ? unsupported("an odd key") : values;
    });
    expect(render("{{ get('a') }} {{ get(default=none, key=1) }}", { get })).toBe("['a', ''] [1, None]");
    expect(() => render("\n{{ get('odd') }}", { get })).toThrow("a.sls, line 2: an odd key is not built in");
    expect(() => render("{{ get() }}", { get })).toThrow("get needs the argument 'key'");
    expect(() => render("{{ get(1, key=1) }}", { get })).toThrow("get got two values for 'key'");
    expect(() => render("{{ get(missing) }}", { get })).toThrow("'missing' is undefined");
    expect(() => render("{{ get(range(1)) }}", { get })).toThrow("passing a range to get is not built in");
  });
});
