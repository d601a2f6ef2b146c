/** How much is shown of a state, by `state_output` and `state_verbose`. */
import { str } from "../../../python/repr.ts";
import { decodeValue } from "../../../python/value.ts";
import type { Style } from "../style.ts";
import type { State } from "./state.ts";

export type Detail = "full" | "terse" | "none";

/** A keyword of the job, such as `exclude=True,None`, beats the setting. */
function resultsNamed(keyword: string, configured: string[], arg: Buffer | undefined): string[] {
  const keywords = [arg ? decodeValue(arg) : []]
    .flat()
    .findLast((item) => item instanceof Map && item.has("__kwarg__"));
  const given = keywords instanceof Map ? keywords.get(keyword) : undefined;
  return (given === undefined ? configured : [given].flat().map(str)).flatMap((text) => text.split(","));
}

/** A state that succeeded without changes may be left out before any of this. */
export const isLeftOut = (state: State, changed: boolean, { state_verbose, state_output_diff }: Style): boolean =>
  state.succeeded && !changed && (state_output_diff || !state_verbose);

export function detailChooser(style: Style): (state: State, changed: boolean) => Detail {
  const mode = style.state_output.replace(/_id$/, "");
  if (mode === "terse") return () => "terse";
  if (mode === "mixed") return ({ result }) => (result === false ? "full" : "terse");
  if (mode === "changes") return ({ succeeded }, changed) => (succeeded && !changed ? "terse" : "full");
  if (mode === "full") return () => "full";
  const terse = resultsNamed("terse", style.state_output_terse, style.arg);
  const excluded = resultsNamed("exclude", style.state_output_exclude, style.arg);
  return ({ result }) => (terse.includes(str(result)) ? "terse" : excluded.includes(str(result)) ? "none" : "full");
}
