/** Renders one file as Salt's `compile_template` does. This lives in the rendering thread. */

import { isTruthy } from "../../python/repr.ts";
import type { Value } from "../../python/value.ts";
import { fail, RenderFailure, unsupported } from "../jinja/failures.ts";
import { renderTemplate, Template } from "../jinja/template.ts";
import { pipelineOf } from "./pipeline.ts";
import { placeVariables } from "./place.ts";
import type { Scope, SlsFile } from "./scope.ts";
import type { RenderSettings } from "./settings.ts";
import { readSource } from "./sources.ts";
import { loadYaml } from "./yaml/load.ts";

export class Templates {
  constructor(private readonly settings: RenderSettings) {}

  /** The result is the caller's to change. Throws a `RenderFailure`. */
  render(file: SlsFile, scope: Scope): Value {
    try {
      const source = readSource(file.path) ?? fail("the file is gone");
      if (source.trim() === "") return new Map();
      const { jinja, format } = pipelineOf(source, this.settings);
      if (format === "json") unsupported("JSON");
      const variables = new Map<string, Value>([...placeVariables(file.path, file.sls), ["pillar", scope.pillar]]);
      const text =
        jinja && /\{[{%#]/.test(source)
          ? renderTemplate(new Template(file.path, source), { variables, load: () => undefined, parseYaml: loadYaml })
          : source;
      const value = loadYaml(text);
      return isTruthy(value) ? value : new Map();
    } catch (error) {
      throw error instanceof RenderFailure ? error.at(file.path) : error;
    }
  }
}
