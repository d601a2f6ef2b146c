/** Renders the same cases with Brine and with stock Salt. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RenderFailure } from "../../../src/content/jinja/failures.ts";
import { syntaxFrom } from "../../../src/content/jinja/options.ts";
import { parseJson } from "../../../src/content/jinja/serialize.ts";
import { renderTemplate, Template } from "../../../src/content/jinja/template.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import { type Dict, OrderedDict, type Value } from "../../../src/python/value.ts";
import { run, succeeded } from "../../support/command.ts";
import type { Release } from "../../support/releases.ts";
import { installSalt, stockProgram } from "../../support/stock.ts";

export interface Case {
  source: string;
  options?: Record<string, string | boolean>;
  allowUndefined?: boolean;
}

const VARIABLES = String.raw`{
  "tpldir": "app", "tplfile": "app/init.sls", "tpldot": "app",
  "n": 7, "f": 2.5, "s": "Web-01.example.com", "u": "añ😀 ß", "nothing": null, "lines": "one\ntwo\n\n  three\n",
  "l": [3, 1, 2], "words": ["b", "A", "c", "a"], "d": {"b": 1, "a": {"x": [1, 2.0], "y": null}, "items": "mine"},
  "ordered": {"z": 1, "a": 2},
  "users": [
    {"name": "bo", "uid": 2, "team": "Ops", "on": true}, {"name": "Al", "uid": 1, "team": "dev", "on": false},
    {"name": "cy", "uid": 3, "team": "ops", "on": true, "shell": "zsh"}
  ],
  "tree": [{"name": "a", "kids": [{"name": "b", "kids": [{"name": "c"}]}]}, {"name": "d"}]
}`;

const FILES: Record<string, string> = {
  "app/defaults.yaml": "port: 80\nmode: 0644\nhost: {{ s }}\nlist: [a, yes, ~]\n",
  "app/data.json": '{"2": 1.0, "1": [12345678901234567890, "\\u00e9"], "a": null}',
  "app/note.txt": "a note\n",
  "app/map.jinja":
    '{% import_yaml "./defaults.yaml" as base %}{% set app = base %}{% set _own = 1 %}{% do app.update(x=1) %}',
  "lib/macros.jinja": "{% macro pair(k, v=n) %}{{ k }}: {{ v }}{% endmacro %}{% set seen = [] %}body\n",
  "lib/where.jinja": "{{ tpldir }} {{ tplfile }} {{ tpldot }}",
  "lib/up.jinja": '{% include "../app/note.txt" %}',
  "lib/sees.jinja": "{{ x | default('-') }}{{ y | default('-') }}{{ loop is defined }}{% set x = 'inner' %}",
  "lib/blocks.jinja": "{% if true %}\n  a\n  {% endif %}\nb\n",
  "lib/broken.jinja": "fine\n{{ 1 + }}",
  "lib/failing.jinja": "{% macro fails() %}\n\n{{ missing }}{% endmacro %}",
  "lib/itself.jinja": '{% include "lib/itself.jinja" %}',
  "top.jinja": "{{ tpldir }}|{{ tpldot }}",
};

/** Shared by all cases, as they are by all minions. */
const TEMPLATES = new Map(Object.entries(FILES).map(([path, source]) => [path, new Template(path, source)]));

export function renderWithBrine({ source, options = {}, allowUndefined }: Case): string {
  const variables = parseJson(VARIABLES) as Map<string, Value>;
  variables.set("ordered", new OrderedDict(variables.get("ordered") as Dict));
  return renderTemplate(new Template("app/init.sls", source), {
    variables,
    load: (path) => TEMPLATES.get(path),
    parseYaml: (text) => plain(loadYaml(text)),
    syntax: syntaxFrom(new Map(Object.entries(options))),
    allowUndefined,
  });
}

function plain(value: Value): Value {
  if (Array.isArray(value)) return value.map(plain);
  return value instanceof Map ? new Map(Array.from(value, ([key, item]) => [key, plain(item)])) : value;
}

export function outcomeWithBrine(given: Case): string | RenderFailure {
  try {
    return renderWithBrine(given);
  } catch (error) {
    if (error instanceof RenderFailure) return error;
    throw new Error(`Crashed on ${JSON.stringify(given)}`, { cause: error });
  }
}

/** Null where Salt fails. */
export async function renderWithSalt(release: Release, cases: Case[]): Promise<(string | null)[]> {
  await installSalt(release);
  const folder = mkdtempSync(join(tmpdir(), "brine-jinja-"));
  try {
    const [root, input] = [join(folder, "pillar"), join(folder, "cases.json")];
    for (const [path, source] of Object.entries(FILES)) await Bun.write(join(root, path), source);
    await Bun.write(input, JSON.stringify({ root, variables: VARIABLES, cases }));
    const command = [stockProgram(release, "python"), join(import.meta.dir, "stock-render.py"), input];
    return JSON.parse(succeeded(await run(command, { timeoutMs: 600_000 })).stdout);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
