/** The state of one render. Compiled code keeps none of its own. */
import { posix } from "node:path";
import type { Value } from "../../python/value.ts";
import { unsupported } from "./failures.ts";
import { spend } from "./limits.ts";
import type { Module } from "./values/module.ts";

export type Variables = ReadonlyMap<string, Value>;

/** A compiled template. It gives its output, and leaves what it sets in the context. */
export type Program = (context: Context) => string;

/** What one run of one template sees and sets. */
export class Context {
  readonly assigned = new Map<string, Value>();
  readonly exported = new Set<string>();

  constructor(
    readonly environment: Environment,
    readonly given: Variables,
  ) {}

  resolve(name: string): Value | undefined {
    return this.assigned.has(name) ? this.assigned.get(name) : this.given.get(name);
  }
}

/** The variables and output of a template, or of one call of a macro or a recursive loop. */
export class Frame {
  /** Undefined is a variable that has no value. */
  readonly slots: (Value | undefined)[];
  output = "";

  constructor(
    size: number,
    readonly context: Context,
    /** Where the macro or loop was defined. */
    readonly outer?: Frame,
  ) {
    this.slots = new Array(size);
  }
}

export interface Loaded {
  program: Program;
  /** Imported without context, a template runs only once in a render. */
  module?: Module;
}

/** Past this Jinja forgets templates, and runs them anew. */
const LOADED_MAX = 400;
/** Salt takes a path through a URL, and looks for an absolute one outside its roots. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a URL drops some of them
const ODD_PATH = /[\0-\x1f?#%;|\\]|(^|\/)\.{0,2}(\/|$)/;

export class Environment {
  private readonly loaded = new Map<string, Loaded>();

  constructor(
    /** What a template sees that is imported without context. */
    public globals: Variables,
    private readonly find: (path: string) => Program | undefined,
    readonly parseYaml: (text: string) => Value,
  ) {}

  /** Salt remembers a template by its name as written, and each new one moves `tpldir` for those that follow. */
  load(name: string): Loaded | undefined {
    const known = this.loaded.get(name);
    if (known) return known;
    if (this.loaded.size === LOADED_MAX) unsupported(`importing over ${LOADED_MAX} templates`);

    const isRelative = /^\.\.?(\/|$)/.test(name);
    const base = this.globals.get("tpldir");
    if (isRelative && typeof base !== "string") unsupported("a relative import where there is no tpldir");
    const path = isRelative ? posix.normalize(`${base}/${name}`) : name;
    if (isRelative && path.startsWith("../")) return undefined;
    if (ODD_PATH.test(path)) unsupported(`the template path '${name}'`);

    const folder = isRelative ? String(base) : path.slice(0, Math.max(0, path.lastIndexOf("/")));
    this.globals = new Map(this.globals)
      .set("tplfile", name)
      .set("tpldir", folder || ".")
      .set("tpldot", folder.replaceAll("/", "."));
    spend(this.globals.size);
    const program = this.find(path);
    if (program) this.loaded.set(name, { program });
    return this.loaded.get(name);
  }
}
