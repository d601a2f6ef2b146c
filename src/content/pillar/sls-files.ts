/**
 * Renders the SLS files of one environment for one minion, with their includes. Salt's oddities are kept, since they
 * decide values: each is marked where it happens.
 */
import { isTruthy } from "../../python/repr.ts";
import type { Dict, Value } from "../../python/value.ts";
import { hasWildcards } from "../../wire/glob.ts";
import { unsupported } from "../jinja/failures.ts";
import { deeper, spendOnItems } from "../jinja/limits.ts";
import { type Compilation, placed } from "./compilation.ts";
import type { SlsPlace } from "./tree.ts";

/** As `defaults`, these collide with the arguments of Salt's renderers. */
const RESERVED = new Set(
  `template renderers default blacklist whitelist saltenv sls input_data context env _pillar_rend argline tmplpath
  template_file salt grains opts pillar proxy to_str from_str tmplsrc yaml_data json_data mask_value`.split(/\s+/),
);

type Variables = Map<string, Value>;

interface Rendered {
  /** Null if there is nothing to merge. */
  state: Value;
  errors: string[];
}

interface Include {
  pattern: string;
  key?: string | undefined;
  defaults?: Variables;
}

export interface SlsOptions {
  /** The names that may be missing. */
  optional: ReadonlySet<string> | undefined;
  includesOverride: boolean;
}

export class SlsFiles {
  /** What each file gave by itself. A file that is included again brings none of its own includes. */
  private readonly rendered = new Map<string, Value>();
  private readonly roots: readonly string[];

  constructor(
    private readonly compilation: Compilation,
    private readonly saltenv: string,
    private readonly options: SlsOptions,
  ) {
    this.roots = compilation.roots.get(saltenv) ?? [];
  }

  /** The names that a pattern in a top file stands for. */
  named(pattern: string): string[] {
    const names = hasWildcards(pattern) ? this.compilation.tree.matching(this.roots, pattern) : [];
    return names.length > 0 ? names : [pattern];
  }

  render(sls: string, defaults?: Variables): Rendered {
    const { compilation, saltenv } = this;
    try {
      const place = compilation.tree.sls(this.roots, sls);
      if (!place) return this.missing(sls);
      this.rendered.set(sls, null);
      const state = compilation.render(place.path, saltenv, sls, defaults);
      this.rendered.set(sls, state);
      if (!(state instanceof Map)) {
        return { state, errors: isTruthy(state) ? [`SLS '${sls}' does not render to a dictionary`] : [] };
      }
      if (!state.has("include")) return { state, errors: [] };
      return placed(place.path, "include", () => deeper(() => this.withIncludes(state, sls, place, defaults)));
    } catch (error) {
      return { state: null, errors: [compilation.failed(`Rendering SLS '${sls}'`, error)] };
    }
  }

  private missing(sls: string): Rendered {
    if (this.options.optional?.has(sls) || this.roots.length === 0) return { state: null, errors: [] };
    this.rendered.set(sls, null);
    const error = `Specified SLS '${sls}' in environment '${this.saltenv}' is not available on the salt master`;
    return { state: new Map(), errors: [error] };
  }

  private withIncludes(own: Dict, sls: string, place: SlsPlace, inherited: Variables | undefined): Rendered {
    const { compilation, options } = this;
    const items = own.get("include");
    if (!Array.isArray(items)) {
      return { state: own, errors: [`Include Declaration in SLS '${sls}' is not formed as a list`] };
    }
    own.delete("include");
    const included: Dict[] = [];
    const errors: string[] = [];
    let state = own;
    // Both outlive their include: defaults reach the plain includes that follow, and errors are told again.
    let defaults = inherited;
    let latestErrors: string[] = [];
    for (const { pattern, key, ...given } of items.map(readInclude)) {
      defaults = given.defaults ?? defaults;
      for (const name of this.includedBy(pattern, sls, place)) {
        let part = this.rendered.get(name);
        if (part === undefined) ({ state: part, errors: latestErrors } = this.render(name, defaults));
        spendOnItems(latestErrors.length);
        errors.push(...latestErrors);
        if (!isTruthy(part)) continue;
        if (options.includesOverride) state = compilation.merge(state, under(key, part));
        else included.push(under(key, part));
      }
    }
    return { state: [...included, state].reduce((all, part) => compilation.merge(all, part)), errors };
  }

  /** A name is looked up twice, so a plain one is merged twice, and `.users` also brings a `users` at the root. */
  private includedBy(pattern: string, sls: string, { isInit }: SlsPlace): string[] {
    const { tree } = this.compilation;
    const folder = sls.split(".").slice(0, isInit ? undefined : -1);
    const resolved = pattern.startsWith(".") ? [...folder, pattern.slice(1)].join(".") : pattern;
    const fromRoot = pattern.replace(/^\.+/, "").replaceAll("/", ".");
    const first = tree.matching(this.roots, fromRoot);
    const names = [...first, ...(resolved === fromRoot ? first : tree.matching(this.roots, resolved))];
    return names.length > 0 ? names : [resolved];
  }
}

function readInclude(item: Value): Include {
  if (typeof item === "string") return { pattern: item };
  const [[pattern, options] = []] = item instanceof Map ? item : [];
  if (typeof pattern !== "string" || !(options instanceof Map)) return unsupported("an include of this form");
  const key = options.get("key") ?? "";
  const defaults = options.get("defaults") ?? new Map();
  if (typeof key !== "string") unsupported("an include whose key is not text");
  if (!(defaults instanceof Map)) unsupported("an include whose defaults are no mapping");
  for (const name of defaults.keys()) {
    if (typeof name !== "string" || RESERVED.has(name)) unsupported("an include's default of this name");
  }
  return { pattern, key, defaults: defaults as Variables };
}

/** `a:b` puts the part at `{a: {b: part}}`. */
function under(key: string | undefined, part: Value): Dict {
  const nested = (key ? key.split(":") : []).reduceRight<Value>((inner, name) => new Map([[name, inner]]), part);
  return nested instanceof Map ? nested : unsupported("including a file that is no mapping");
}
