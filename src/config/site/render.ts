import type { Reader } from "../reader.ts";

export const readRender = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnRender = (brine: Reader) => brine.pick({});
