/** Which renderers a file goes through: those of its `#!` line, or else of the `renderer` setting. */

import { Unsupported } from "../jinja/failures.ts";
import type { RenderSettings } from "./settings.ts";

export interface Pipeline {
  jinja: boolean;
  format: "yaml" | "json";
}

const OLD_SPELLING = /^(yaml|json)_jinja$/;

function pipelineFrom(spelling: string, settings: RenderSettings): Pipeline | undefined {
  const names = spelling
    .replace(OLD_SPELLING, "jinja|$1")
    .split("|")
    .map((name) => name.replaceAll(/^[ \t]+|[ \t]+$/g, ""));
  const { renderer_whitelist: only, renderer_blacklist: never } = settings;
  if (names.some((name) => never.includes(name) || (only.length > 0 && !only.includes(name)))) return undefined;
  const format = names.pop();
  const jinja = names.length === 1 && names[0] === "jinja";
  return (format === "yaml" || format === "json") && (jinja || names.length === 0) ? { jinja, format } : undefined;
}

export const hasJinja = (text: string): boolean => /\{[{%#]/.test(text) || text.includes("#jinja2:");

export function pipelineOf(text: string, settings: RenderSettings): Pipeline {
  const [, mark, line] = /^(\ufeff?)#!(?!\/)([^\r\n]*)/.exec(text) ?? [];
  const written = line?.replace(/[ \t]+$/, "");
  const spelling = written === undefined || mark ? settings.renderer : written;
  const pipeline = pipelineFrom(spelling, settings);
  if (!pipeline) throw new Unsupported(`the renderer '${spelling}'`, undefined, 1);
  if (mark && written !== undefined) {
    const meant = pipelineFrom(written, settings);
    const isHarmless = meant?.format === pipeline.format && (meant.jinja === pipeline.jinja || !hasJinja(text));
    if (!isHarmless) throw new Unsupported("a #! line that a byte-order mark hides from Salt", undefined, 1);
  }
  return pipeline;
}
