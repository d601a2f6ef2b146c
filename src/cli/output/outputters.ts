/** Chooses an outputter as Salt does. All but the usual two are loaded on first use, so that a command starts sooner. */

import type { Value } from "../../python/value.ts";
import { renderJson } from "./json.ts";
import { renderNested } from "./nested.ts";
import { Misfit, type Outputter, type Style } from "./style.ts";

const plainText = (): typeof import("./plain-text.ts") => require("./plain-text.ts");

const OUTPUTTERS = new Map<string | undefined, () => Outputter>([
  ["json", () => (value, style) => renderJson(value, style.output_indent ?? 4)],
  ["highstate", () => require("./highstate/highstate.ts").renderHighstate],
  ["yaml", () => require("./yaml.ts").renderYaml],
  ["no_return", () => require("./no-return.ts").renderNoReturn],
  ["txt", () => plainText().renderTxt],
  ["text", () => plainText().renderTxt],
  ["raw", () => plainText().renderRaw],
  ["pprint", () => plainText().renderPprint],
  ["newline_values_only", () => plainText().renderValues],
]);

const valuesOf = (value: Value): Value[] => (value instanceof Map ? [...value.values()] : []);
const holdsStates = (run: Value): boolean => valuesOf(run).some((state) => state instanceof Map && state.has("result"));

function nameFor(value: Value, hint: string | undefined, { output }: Style): string | undefined {
  if (output !== "highstate") return output ?? hint;
  // Asking for highstate leaves what is not a state run as it would be shown otherwise.
  return hint ?? (valuesOf(value).some(holdsStates) ? output : undefined);
}

/** `hint` comes from a minion, so it may be anything. */
export function render(value: Value, hint: string | undefined, style: Style): string {
  if (style.output === "quiet") return "";
  const outputter = OUTPUTTERS.get(nameFor(value, hint, style))?.() ?? renderNested;
  try {
    return outputter(value, style).trimEnd();
  } catch (error) {
    if (error instanceof Misfit) return renderNested(value, style);
    throw error;
  }
}
