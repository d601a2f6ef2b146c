import type { Reader } from "../reader.ts";
import * as is from "../values.ts";

const duration = is.number("a number of seconds above 0, up to a day", (value) => value > 0 && value <= 86_400);

/** Workers read the config for themselves, as Salt does. */
export const readBridge = (config: Reader) => ({ config_file: config.file });

/** Under `brine:`. */
export const readOwnBridge = (brine: Reader) =>
  brine.pick({
    salt_python: is.path.optional(),
    bridge_workers: is.count.default(6),
    bridge_runs: is.count.default(16),
    bridge_timeout_seconds: duration.default(60),
    bridge_idle_seconds: duration.default(600),
  });

export type BridgeSettings = ReturnType<typeof readBridge> & { brine: ReturnType<typeof readOwnBridge> };
