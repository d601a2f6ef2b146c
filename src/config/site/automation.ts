import type { Reader } from "../reader.ts";

export const readAutomation = (config: Reader) => config.pick({});

/** Under `brine:`. */
export const readOwnAutomation = (brine: Reader) => brine.pick({});
