import type { Reader } from "./reader.ts";

export type KeySettings = Record<never, never>;

export function readKeySettings(_config: Reader): KeySettings {
  return {};
}
