/** What becomes of the settings that nothing asked for: each is at its default, or refused, or ignored. */
import { isDeepStrictEqual } from "node:util";
import type { Reader } from "./reader.ts";
import type { Refusals } from "./refusals.ts";
import type { Defaults } from "./salt-defaults.ts";
import type { IgnoredSetting } from "./settings.ts";
import { plain } from "./tree.ts";

const isEmpty = (value: unknown): boolean => !value || (typeof value === "object" && Object.keys(value).length === 0);

function isDefault(value: unknown, fallback: unknown): boolean {
  if (fallback === undefined) return isEmpty(value);
  return isDeepStrictEqual(value, fallback) || (typeof fallback !== "object" && String(value) === String(fallback));
}

/** Notes each refusal as a mistake, and returns the settings that are safe to ignore. */
export function judge(config: Reader, defaults: Defaults, refusals: Refusals): IgnoredSetting[] {
  const ignored: IgnoredSetting[] = [];
  for (const [setting, tree] of config.rest()) {
    const value = plain(tree);
    if (isDefault(value, defaults.get(setting))) continue;
    const refusal = refusals.get(setting);
    if (refusal && (refusal.when?.(value) ?? !isEmpty(value))) config.fail(setting, `not supported: ${refusal.reason}`);
    else if (value !== null) ignored.push({ setting, file: tree.file, line: tree.line });
  }
  return ignored;
}
