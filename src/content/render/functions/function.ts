import type { Dict, Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { weigh } from "../../jinja/limits.ts";
import { bind, type Keywords, type Signature } from "../../jinja/objects.ts";
import { sinceRelease } from "../../jinja/releases.ts";
import type { Options } from "../options.ts";
import type { Replacements } from "../replacements.ts";
import type { Scope } from "../scope.ts";
import type { RenderSettings } from "../settings.ts";
import type { TemplateLog } from "./log.ts";

/** What a function of `salt[...]` can see. */
export interface Caller {
  scope: Scope;
  options: Options;
  settings: RenderSettings;
  replacements: Replacements;
  log: TemplateLog;
}

export type SaltFunction = (caller: Caller, args: Value[], keywords: Keywords, name: string) => Value;
export type Module = Record<string, SaltFunction>;

/** A function with named parameters. A call with any other is declined. */
export function taking<const Parameters extends Signature>(
  signature: Parameters,
  body: (given: Record<keyof Parameters, Value>, caller: Caller) => Value,
): SaltFunction {
  const names = Object.keys(signature);
  return (caller, args, keywords, name) => {
    const given: Record<string, Value> = {};
    for (const [index, value] of bind(name, signature, args, keywords).entries()) given[names[index] as string] = value;
    return body(given as Record<keyof Parameters, Value>, caller);
  };
}

/** For a function that goes all through its arguments, which a template may have made endless. */
export const walking =
  (body: SaltFunction): SaltFunction =>
  (caller, args, keywords, name) => {
    weigh([...args, ...keywords.values()]);
    return body(caller, args, keywords, name);
  };

export const grainsOf = ({ scope }: Caller): Dict => scope.grains ?? unsupported("the master's own grains");

/** It is empty unless `ext_pillar_first` is set. Salt 3006 shows it to templates, but not to their functions. */
export function pillarOf({ scope: { pillar } }: Caller, key?: string): Dict {
  if (key === undefined ? pillar.size > 0 : pillar.has(key)) sinceRelease(3007, "a function that reads the pillar");
  return pillar;
}
