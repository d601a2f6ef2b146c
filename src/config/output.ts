import type { Reader } from "./reader.ts";

export type OutputSettings = Record<never, never>;

export function readOutput(_config: Reader): OutputSettings {
  return {};
}
