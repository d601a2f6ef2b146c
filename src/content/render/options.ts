/** The master's options as a template sees them. Salt has hundreds, and rewrites many, so most are declined. */
import type { Tree } from "../../config/tree.ts";
import { MASTER_VERDICTS, SERVICES } from "../../config/verdicts/master.ts";
import { namesOf } from "../../config/verdicts/table.ts";
import { typedScalar } from "../../config/yaml-scalars.ts";
import type { Value } from "../../python/value.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { unsupported } from "../jinja/failures.ts";
import { bind, dataFunction, HostObject, share, wrap } from "../jinja/objects.ts";
import { asText, orElse } from "./arguments.ts";
import type { Scope } from "./scope.ts";
import type { RenderSettings } from "./settings.ts";

/** As in a stock master. Formulas tell by these whether they run under salt-ssh. */
const OF_ANY_MASTER = new Map([
  ["__cli", "salt-master"],
  ["__role", "master"],
]);
/** Salt also has these as it runs. */
const ADDED = [
  "__fs_update",
  "_pillar_*",
  "default_include",
  "grains",
  "id",
  "minion_id",
  "pillar",
  "syndic_dir",
  "token_dir",
];
const NAMES = [...Object.values(MASTER_VERDICTS).flat().flatMap(namesOf), ...ADDED];
/** A block such as `mysql` has no default and is not rewritten, and formulas ask for it. */
const isSaltOption = compileGlobs(NAMES.filter((name) => !SERVICES.includes(name)));
const DICT_METHODS = /^(_.*|clear|copy|fromkeys|items|keys|pop|popitem|setdefault|update|values)$/;

/** A config's tree has lost the types of keys. */
function valueFrom({ value, spelling }: Tree, name: string): Value {
  if (Array.isArray(value)) return wrap(value.map((item) => valueFrom(item, name)));
  if (value instanceof Map) {
    if (value.keys().some((key) => typedScalar(key) !== key)) unsupported(`a key in ${name} that may not be text`);
    return wrap(new Map(value.entries().map(([key, item]) => [key, valueFrom(item, name)])));
  }
  if (value instanceof Uint8Array || String(value).startsWith("sdb://")) unsupported(`this value of ${name}`);
  return typeof value === "number" && Number.isInteger(value) && spelling === undefined ? BigInt(value) : value;
}

export class Options extends HostObject {
  constructor(
    private readonly settings: RenderSettings,
    private readonly scope: Scope,
  ) {
    super("opts");
  }

  /** What `salt[...]` functions see. Whether that has the minion's `id`, and so on, differs between releases. */
  ofModules(name: string): Value | undefined {
    const fixed = OF_ANY_MASTER.get(name);
    if (fixed !== undefined) return fixed;
    const written = this.settings.written.get(name);
    // Reactions, which have no grains, also see all the options of a minion.
    const isUnknown = isSaltOption(name) || this.scope.opts.has(name) || (!written && !this.scope.grains);
    if (isUnknown) unsupported(`the option '${name}'`);
    return written && share(valueFrom(written, name));
  }

  override item(key: Value): Value | undefined {
    const name = asText(key, "an option's name");
    const known = this.scope.opts.get(name);
    return known === undefined ? this.ofModules(name) : share(known);
  }

  override contains(key: Value): boolean {
    return this.item(key) !== undefined;
  }

  override is(kind: "mapping" | "sequence" | "iterable" | "callable"): boolean {
    return kind === "mapping" || super.is(kind);
  }

  override attribute(name: string): Value | undefined {
    if (name !== "get") return DICT_METHODS.test(name) && !OF_ANY_MASTER.has(name) ? super.attribute(name) : undefined;
    return dataFunction("opts.get", (args, keywords) => {
      if (keywords.size > 0) unsupported("opts.get with a named argument");
      const [key = null, fallback = null] = bind("opts.get", { key: undefined, default: null }, args, keywords);
      return orElse(this.item(key), fallback);
    });
  }
}
