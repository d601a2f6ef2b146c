import type { Reader } from "./reader.ts";
import * as is from "./values.ts";

export interface AccessSettings {
  token_expire: number;
  /** As written, so it may begin with `~`. */
  token_file: string | undefined;
}

export function readAccess(config: Reader): AccessSettings {
  return config.pick({ token_expire: is.seconds.default(43_200), token_file: is.path.optional() });
}
