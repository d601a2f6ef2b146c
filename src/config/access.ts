import type { Reader } from "./reader.ts";

export type AccessSettings = Record<never, never>;

export function readAccess(_config: Reader): AccessSettings {
  return {};
}
