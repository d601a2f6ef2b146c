/** How commands print. No daemon depends on these, so a value that Brine cannot use is named as ignored, not refused. */
import { z } from "zod";
import type { Reader } from "./reader.ts";
import { plain } from "./tree.ts";
import * as is from "./values.ts";

// biome-ignore format: a list
export const OUTPUTTERS = [
  "nested", "highstate", "json", "yaml", "txt", "text", "quiet", "raw", "pprint", "newline_values_only",
] as const;

// biome-ignore format: a table
export const STATE_OUTPUTS = [
  "full", "terse", "mixed", "changes", "filter",
  "full_id", "terse_id", "mixed_id", "changes_id", "filter_id",
] as const;

/** Results as Python spells them. YAML has read a bare True as a value by now. */
const results = is
  .listOf(z.unknown().transform((result) => String(result ?? "None").replace(/^[tf]/, (first) => first.toUpperCase())))
  .default([]);

const SETTINGS = {
  output: is.oneOf(...OUTPUTTERS).optional(),
  output_indent: is.number("a number", (spaces) => Number.isInteger(spaces) && Math.abs(spaces) < 1000).optional(),
  /** Unset means colour on a terminal. */
  color: is.flag.optional(),
  cli_summary: is.flag.default(false),
  show_jid: is.flag.default(false),
  show_timeout: is.flag.default(true),
  strip_colors: is.flag.default(true),
  state_output: is.oneOf(...STATE_OUTPUTS).default("full"),
  state_verbose: is.flag.default(true),
  /** Text is a Python format for a terse line. */
  state_tabular: z.union([is.flag, z.string()]).default(false),
  state_output_diff: is.flag.default(false),
  state_output_profile: is.flag.default(true),
  state_output_pct: is.flag.default(false),
  state_compress_ids: is.flag.default(false),
  state_output_exclude: results,
  state_output_terse: results,
};

export type OutputSettings = z.output<z.ZodObject<typeof SETTINGS>>;

export const defaultOutput = (): OutputSettings => z.object(SETTINGS).parse({});

export function readOutput(config: Reader): OutputSettings {
  const written = new Map(config.rest());
  const read = Object.entries(SETTINGS).map(([name, schema]: [string, z.ZodType]) => {
    const tree = written.get(name);
    const usable = tree && tree.value !== null && schema.safeParse(plain(tree)).success;
    return [name, usable ? config.get(name, schema) : schema.parse(undefined)];
  });
  return Object.fromEntries(read);
}
