/**
 * Which variable a name means, settled as Jinja settles it: before the template runs. So a name that a scope sets
 * anywhere is its own throughout, and is given its first value when the scope is entered.
 */
import type { Value } from "../../../python/value.ts";
import type { Frame } from "../environment.ts";
import { GLOBALS } from "../globals.ts";
import { mentionsIn, type Statement, type Target } from "../syntax/tree.ts";

export type Read = (frame: Frame) => Value | undefined;

/** Where a variable's first value comes from. */
type Source = "parameter" | "context" | "outer" | "nowhere";

/** The slots of one kind of frame. Scopes side by side share them, as they do in the Python that Jinja writes. */
export class Layout {
  private readonly slots = new Map<string, number>();

  constructor(readonly outer?: Layout) {}

  get size(): number {
    return this.slots.size;
  }

  slot(level: number, name: string): number {
    return this.slots.getOrInsert(`${level} ${name}`, this.slots.size);
  }
}

export class Scope {
  private readonly sources = new Map<string, Source>();
  private readonly stored = new Set<string>();
  private readonly level: number;

  constructor(
    readonly layout: Layout,
    private readonly outer?: Scope,
  ) {
    this.level = outer ? outer.level + 1 : 0;
  }

  get isTop(): boolean {
    return this.level === 0;
  }

  inner(): Scope {
    return new Scope(this.layout, this);
  }

  /** An inner scope with a frame of its own. */
  callable(): Scope {
    return new Scope(new Layout(this.layout), this);
  }

  beside(): Scope {
    return new Scope(this.layout, this.outer);
  }

  declare(name: string): number {
    this.stored.add(name);
    this.sources.set(name, "parameter");
    return this.slot(name);
  }

  declareAll(targets: Target | Target[]): void {
    for (const { name } of mentionsIn(targets)) this.declare(name);
  }

  noteReads(expressions: unknown): void {
    for (const { name } of mentionsIn(expressions)) this.noteRead(name);
  }

  /** Takes in the names that these statements use here, and not those of the scopes that they open. */
  note(body: Statement[]): this {
    for (const statement of body) this.noteOne(statement);
    return this;
  }

  slot(name: string): number {
    return this.layout.slot(this.level, name);
  }

  sourceOf(name: string): Source | undefined {
    return this.owner(name)?.sources.get(name);
  }

  /** Reads a variable of this scope or an outer one, given a frame with the layout `from`. */
  reader(name: string, from = this.layout): Read {
    const owner = this.owner(name) as Scope;
    if (owner.layout !== from) {
      const read = owner.reader(name, from.outer);
      return (frame) => read(frame.outer as Frame);
    }
    const slot = owner.slot(name);
    return (frame) => frame.slots[slot];
  }

  /** Gives each variable its first value. */
  entry(): (frame: Frame) => void {
    const starts = [...this.sources].flatMap(([name, source]) => {
      return source === "parameter" ? [] : [{ slot: this.slot(name), read: this.firstValue(name, source) }];
    });
    return (frame) => {
      for (const { slot, read } of starts) frame.slots[slot] = read(frame);
    };
  }

  exit(): (frame: Frame) => void {
    const slots = [...this.sources.keys()].map((name) => this.slot(name));
    return (frame) => {
      for (const slot of slots) frame.slots[slot] = undefined;
    };
  }

  /** What an import with context is given, besides the context. */
  locals(): [name: string, read: Read][] {
    const names = new Set<string>();
    for (let scope: Scope | undefined = this; scope; scope = scope.outer)
      for (const name of scope.stored) names.add(name);
    return [...names].map((name) => [name, this.reader(name)]);
  }

  private firstValue(name: string, source: Source): Read {
    if (source === "outer") return (this.outer as Scope).reader(name, this.layout);
    if (source === "nowhere") return () => undefined;
    const builtIn = GLOBALS.get(name);
    return ({ context }) => {
      const value = context.resolve(name);
      return value === undefined ? builtIn : value;
    };
  }

  private owner(name: string): Scope | undefined {
    return this.sources.has(name) ? this : this.outer?.owner(name);
  }

  private noteRead(name: string): void {
    if (!this.owner(name)) this.sources.set(name, "context");
  }

  private noteStore(name: string, inBranch: boolean): void {
    // A branch may not be taken, and then the name must still mean what it did.
    const fallback = inBranch ? "context" : "nowhere";
    if (!this.sources.has(name)) this.sources.set(name, this.outer?.owner(name) ? "outer" : fallback);
    this.stored.add(name);
  }

  private noteTarget(target: Target, inBranch: boolean): void {
    if (target.kind === "store") this.noteStore(target.name, inBranch);
    else if (target.kind === "member") this.noteRead(target.namespace);
    else for (const part of target.targets) this.noteTarget(part, inBranch);
  }

  private noteOne(statement: Statement, inBranch = false): void {
    if ("value" in statement) this.noteReads(statement.value);
    if ("path" in statement) this.noteReads(statement.path);
    switch (statement.kind) {
      case "set":
      case "setBlock":
        this.noteTarget(statement.target, inBranch);
        break;
      case "macro":
      case "import":
        this.noteStore(statement.name, inBranch);
        break;
      case "from":
        for (const [, alias] of statement.names) this.noteStore(alias, inBranch);
        break;
      case "group":
        for (const inner of statement.body) this.noteOne(inner, inBranch);
        break;
      case "if":
        for (const { test, body } of statement.branches) {
          this.noteReads(test);
          for (const inner of body) this.noteOne(inner, true);
        }
        for (const inner of statement.otherwise) this.noteOne(inner, true);
        break;
      case "for":
        this.noteReads(statement.over);
        break;
      case "with":
        this.noteReads(statement.values);
        break;
      case "callBlock":
        this.noteReads(statement.call);
        break;
      case "filterBlock":
        this.noteReads(statement.filters);
    }
  }
}
