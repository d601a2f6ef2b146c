/** Chooses an outputter as Salt does. All but the usual two are loaded on first use, so that a command starts sooner. */
import { renderJson } from "./json.ts";
import { renderNested } from "./nested.ts";
import { Misfit, type Outputter, type Style } from "./style.ts";
import type { Value } from "./value.ts";

const nested: Outputter = (value, { paint, failed }) => renderNested(value, paint, failed);

const OUTPUTTERS = new Map<string | undefined, () => Outputter>([
  ["json", () => (value, style) => renderJson(value, style.output_indent ?? 4)],
  ["no_return", () => require("./no-return.ts").render],
]);

/** `hint` comes from a minion, so it may be anything. */
export function render(value: Value, hint: string | undefined, style: Style): string {
  if (style.output === "quiet") return "";
  const name = style.output === "highstate" ? hint : (style.output ?? hint);
  try {
    return (OUTPUTTERS.get(name)?.() ?? nested)(value, style).trimEnd();
  } catch (error) {
    if (error instanceof Misfit) return nested(value, style);
    throw error;
  }
}
