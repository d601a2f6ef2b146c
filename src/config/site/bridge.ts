import type { Reader } from "../reader.ts";

export const readBridge = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnBridge = (brine: Reader) => brine.pick({});
