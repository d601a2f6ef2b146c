import type { Reader } from "../reader.ts";
import * as is from "../values.ts";

export const readRender = (config: Reader) => ({
  ...config.pick({
    renderer_blacklist: is.listOf(is.name).default([]),
    renderer_whitelist: is.listOf(is.name).default([]),
    allow_undefined: is.flag.default(false),
    pillar_merge_lists: is.flag.default(false),
    pillar_raise_on_missing: is.flag.default(false),
  }),
  /** Among these are the site's own keys, which templates can look up. */
  written: new Map(config.all()),
});

/** Under `brine:`. */
export const readOwnRender = (brine: Reader) =>
  brine.pick({
    render_seconds: is
      .number("a number of seconds above 0, up to 3600", (value) => value > 0 && value <= 3600)
      .default(20),
  });
