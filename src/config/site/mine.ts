import type { Reader } from "../reader.ts";

export const readMine = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnMine = (brine: Reader) => brine.pick({});
