import type { Reader } from "../reader.ts";

export const readPillar = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnPillar = (brine: Reader) => brine.pick({});
