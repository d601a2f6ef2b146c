/** Gives a template what Salt's `jinja` renderer gives it. */

import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { Binary, type Value } from "../../python/value.ts";
import { Lru } from "../files/lru.ts";
import { fail, unsupported } from "../jinja/failures.ts";
import { spend } from "../jinja/limits.ts";
import { HostObject, share, wrap } from "../jinja/objects.ts";
import { DEFAULT_SYNTAX, type Syntax, syntaxFrom } from "../jinja/options.ts";
import { renderTemplate, Template } from "../jinja/template.ts";
import type { TemplateLog } from "./functions/log.ts";
import { Salt } from "./functions/salt.ts";
import { deepCopy } from "./merge.ts";
import { Options } from "./options.ts";
import { hasJinja } from "./pipeline.ts";
import { placeVariables } from "./place.ts";
import type { Replacements } from "./replacements.ts";
import type { Scope, SlsFile } from "./scope.ts";
import type { RenderSettings } from "./settings.ts";
import { readSource } from "./sources.ts";

const CACHE_BYTES = 32 * 1024 * 1024;
/** Of a compiled template. */
const BYTES_PER_CHARACTER = 28;
/** Salt's own arguments, which `defaults` cannot replace without an error or some other effect. */
const RESERVED = `env context default blacklist whitelist template template_file input_data argline tmplpath
  tmplsrc from_str to_str fileclient _pillar_rend mask_value self`.split(/\s+/);

/** Any use of it is declined. */
class Unknown extends HostObject {
  override isTruthy(): boolean {
    return unsupported(this.typeName);
  }
}

const MASTER_GRAINS = new Unknown("the master's own grains");
const RENDERERS = new Unknown("Salt's renderers");

/** As `load_yaml` leaves it: bytes are text, and an alias is a copy. */
function decoded(value: Value): Value {
  if (!(value instanceof Object)) return value;
  if (value instanceof Binary) return isUtf8(value.bytes) ? value.bytes.toString() : fail("!!binary data is not text");
  if (Array.isArray(value)) {
    spend(value.length);
    return value.map(decoded);
  }
  if (!(value instanceof Map)) return value;
  spend(value.size);
  const dict = new Map<Value, Value>();
  for (const [key, item] of value) dict.set(key, decoded(item));
  return dict;
}

function syntaxOf(options: Record<string, unknown>, settings: RenderSettings): Syntax {
  const entries = Object.entries(options).map(([name, value]): [Value, Value] => [
    name,
    value instanceof Object ? unsupported(`this value of the Jinja option ${name}`) : (value as Value),
  ]);
  if (settings.jinja_trim_blocks) entries.push(["trim_blocks", true]);
  if (settings.jinja_lstrip_blocks) entries.push(["lstrip_blocks", true]);
  return syntaxFrom(new Map(entries));
}

export class JinjaStage {
  private readonly compiled = new Lru<Template>(CACHE_BYTES);
  private readonly syntaxes: Partial<Record<"jinja_env" | "jinja_sls_env", Syntax>> = {};

  constructor(
    private readonly settings: RenderSettings,
    private readonly replacements: Replacements,
    private readonly log: TemplateLog,
    /** Its result is only read. */
    private readonly parseYaml: (text: string) => Value,
  ) {}

  render(source: string, file: SlsFile, scope: Scope): string {
    const { settings, syntaxes } = this;
    const kind = file.sls === "" ? "jinja_env" : "jinja_sls_env";
    syntaxes[kind] ??= syntaxOf(settings[kind], settings);
    // Jinja would only respell the line ends, and drop a last one that is a bare CR.
    const isPlain = syntaxes[kind] === DEFAULT_SYNTAX && !hasJinja(source) && !source.endsWith("\r");
    if (isPlain && !file.variables?.size) return source;
    return renderTemplate(this.template(file.path, source), {
      variables: this.variables(file, scope),
      load: (name) => this.imported(name, file),
      parseYaml: (text) => decoded(this.parseYaml(text)),
      syntax: syntaxes[kind],
      allowUndefined: settings.allow_undefined,
    });
  }

  private variables(file: SlsFile, given: Scope): Map<string, Value> {
    const { settings, replacements, log } = this;
    // What a change to these does to later files differs between releases, so a change is declined.
    const scope = { ...given, pillar: wrap(share(deepCopy(given.pillar))) };
    const options = new Options(settings, scope);
    const variables = new Map<string, Value>([
      ...placeVariables(file.path, file.sls),
      ["salt", new Salt({ scope, options, settings, replacements, log })],
      ["grains", scope.grains ? wrap(share(scope.grains)) : MASTER_GRAINS],
      ["opts", options],
      ["pillar", scope.pillar],
      ["proxy", share(new Map())],
      ["renderers", RENDERERS],
      ["saltenv", file.saltenv],
      ["sls", file.sls],
    ]);
    if (scope.grains) variables.set("_pillar_rend", true);
    for (const [name, value] of file.variables ?? []) {
      if (RESERVED.includes(name) || variables.has(name)) unsupported(`a default named '${name}'`);
      variables.set(name, value);
    }
    return variables;
  }

  /** The language has refused any name that could leave a root. */
  private imported(name: string, { roots, isServed }: SlsFile): Template | undefined {
    if (!roots) unsupported("an import from this kind of file server");
    for (const root of roots) {
      const path = join(root, name);
      const source = isServed?.(root, path) === false ? undefined : readSource(path);
      if (source !== undefined) return this.template(path, source);
    }
    return undefined;
  }

  private template(path: string, source: string): Template {
    const known = this.compiled.get(path);
    if (known?.source === source) return known;
    const template = new Template(path, source);
    this.compiled.set(path, template, source.length * BYTES_PER_CHARACTER);
    return template;
  }
}
