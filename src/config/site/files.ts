import type { Reader } from "../reader.ts";

export const readFiles = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnFiles = (brine: Reader) => brine.pick({});
