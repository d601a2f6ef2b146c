import type { z } from "zod";
import type { Mistake, Place } from "./config-error.ts";
import { revealInvisible } from "./invisible.ts";
import { nearest } from "./nearest.ts";
import { isFromSdb, Sdb } from "./sdb.ts";
import { descend, type Mapping, plain, type Tree } from "./tree.ts";

type Shape = Record<string, z.ZodType>;

function show(tree: Tree): string {
  const { value } = tree;
  if (isFromSdb(tree)) return "another value in sdb";
  if (value instanceof Map) return "a mapping";
  if (Array.isArray(value)) return value.length > 0 ? "a list" : "an empty list";
  return typeof value === "string" ? revealInvisible(JSON.stringify(value)) : String(value ?? "an empty value");
}

/**
 * Hands out typed settings and remembers which were asked for, so that the code which honours a setting is also
 * the only list of honoured settings. A bad value is noted and stands in as its default: one run finds every mistake.
 */
export class Reader {
  private readonly asked = new Set<string>();
  private readonly resolved = new Map<string, Tree | undefined>();
  private readonly sdb: Sdb;

  constructor(
    readonly file: string,
    private readonly written: Mapping,
    readonly mistakes: Mistake[],
    private readonly prefix = "",
  ) {
    this.sdb = new Sdb(file, written, mistakes);
  }

  has(name: string): boolean {
    return (this.treeOf(name)?.value ?? null) !== null;
  }

  /** `schema` must accept undefined, which is how it supplies the default. */
  get<T>(name: string, schema: z.ZodType<T>): T {
    this.asked.add(name);
    const tree = this.treeOf(name);
    if (!tree) return schema.parse(undefined);
    const result = schema.safeParse(tree.spelling ?? plain(tree));
    if (result.success) return result.data;
    // A setting with nothing after its colon is unset, unless the schema gives null a meaning.
    for (const { path, message } of tree.value === null ? [] : result.error.issues) {
      const culprit = descend(tree, path);
      const setting = [name, ...path.filter((step) => typeof step === "string")].join(".");
      this.fail(setting, `expected ${message}, but found ${show(culprit)}`, culprit);
    }
    return schema.parse(undefined);
  }

  pick<S extends Shape>(shape: S): { [Name in keyof S]: z.output<S[Name]> } {
    const entries = Object.entries(shape).map(([name, schema]) => [name, this.get(name, schema)]);
    return Object.fromEntries(entries);
  }

  mapping(name: string): Mapping {
    this.asked.add(name);
    const tree = this.treeOf(name);
    if (tree?.value instanceof Map) return tree.value;
    if (tree && tree.value !== null) this.fail(name, `expected a mapping, but found ${show(tree)}`);
    return new Map();
  }

  /** Reads a nested block in which every key that `read` does not ask for is a mistake. */
  block<T>(name: string, read: (block: Reader) => T): T {
    const block = new Reader(this.file, this.mapping(name), this.mistakes, `${this.prefix}${name}.`);
    const settings = read(block);
    const known = [...block.asked];
    for (const [typed] of block.rest()) {
      const meant = nearest(typed, known);
      block.fail(typed, `no such setting; ${meant ? `did you mean ${meant}?` : `there are ${known.join(", ")}`}`);
    }
    return settings;
  }

  /** As written, like `rest`. */
  all(): [string, Tree][] {
    return [...this.written];
  }

  /** The settings that nothing has asked for. */
  rest(): [string, Tree][] {
    return [...this.written].filter(([name]) => !this.asked.has(name));
  }

  placeOf(name: string): Required<Place> | undefined {
    const tree = this.written.get(name);
    return tree && { file: tree.file, line: tree.line };
  }

  fail(name: string, problem: string, place = this.placeOf(name)): void {
    this.mistakes.push({ file: place?.file ?? this.file, line: place?.line, setting: this.prefix + name, problem });
  }

  /** A block was resolved along with the setting that holds it. */
  private treeOf(name: string): Tree | undefined {
    const tree = this.written.get(name);
    if (!tree || this.prefix) return tree;
    return this.resolved.getOrInsertComputed(name, () => this.sdb.resolve(name, tree));
  }
}
