/** Renders one file as Salt's `compile_template` does. This lives in the rendering thread. */

import { ENTRY_BYTES } from "../../flow/budget.ts";
import { isTruthy } from "../../python/repr.ts";
import { OrderedDict, type Value } from "../../python/value.ts";
import { Lru } from "../files/lru.ts";
import { fail, RenderFailure, TemplateError } from "../jinja/failures.ts";
import { spendOnText } from "../jinja/limits.ts";
import { parseJson } from "../jinja/serialize.ts";
import { TemplateLog } from "./functions/log.ts";
import { JinjaStage } from "./jinja.ts";
import { deepCopy } from "./merge.ts";
import { pipelineOf } from "./pipeline.ts";
import { Replacements } from "./replacements.ts";
import type { Scope, SlsFile } from "./scope.ts";
import type { RenderSettings } from "./settings.ts";
import { readSource } from "./sources.ts";
import { YamlProblem } from "./yaml/cursor.ts";
import { loadYaml } from "./yaml/load.ts";

const CACHE_BYTES = 16 * 1024 * 1024;
/** Of YAML and the values made from it. */
const BYTES_PER_CHARACTER = 8;
/** To Python's `strip`. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python counts these as white space
const BLANK = /^[\t-\r\x1c-\x20\x85\p{Z}]*$/u;

function fromJson(text: string): Value {
  const body = text.startsWith("#!") ? text.slice(text.indexOf("\n") + 1) : text;
  return BLANK.test(body) ? new Map() : parseJson(body);
}

export class Templates {
  private readonly parsed = new Lru<Value>(CACHE_BYTES);
  readonly replacements: Replacements;
  private readonly jinja: JinjaStage;

  constructor(
    private readonly settings: RenderSettings,
    readonly log = new TemplateLog(),
  ) {
    this.replacements = new Replacements(settings);
    this.jinja = new JinjaStage(settings, this.replacements, log, (text) => this.parse(text));
  }

  /** The result is the caller's to change. Throws a `RenderFailure`. */
  render(file: SlsFile, scope: Scope): Value {
    try {
      const source = readSource(file.path) ?? fail("there is no such file");
      if (BLANK.test(source)) return new Map();
      const { jinja, format } = pipelineOf(source, this.settings);
      for (const name of jinja ? ["jinja", format] : [format]) this.replacements.check("renderers", name);
      const text = jinja ? this.jinja.render(source, file, scope) : source;
      return format === "json" ? fromJson(text) : this.fromYaml(text, text === source);
    } catch (error) {
      throw error instanceof RenderFailure ? error.at(file.path) : error;
    }
  }

  private fromYaml(text: string, isSource: boolean): Value {
    try {
      const value = this.parse(text);
      return isTruthy(value) ? deepCopy(value, () => new OrderedDict()) : new Map();
    } catch (error) {
      if (!(error instanceof YamlProblem)) throw error;
      const { slip, yamlLine } = error;
      if (isSource) throw new TemplateError(`the YAML cannot be read: ${slip}`, undefined, yamlLine);
      throw new TemplateError(`line ${yamlLine} of the YAML that Jinja made cannot be read: ${slip}`);
    }
  }

  /** The result is shared, so it is always copied. */
  private parse(text: string): Value {
    spendOnText(text.length);
    const known = this.parsed.get(text);
    if (known !== undefined) return known;
    const value = loadYaml(text);
    this.parsed.set(text, value, ENTRY_BYTES + text.length * BYTES_PER_CHARACTER);
    return value;
  }
}
