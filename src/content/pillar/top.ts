/** Reads the top files of every environment into one list of assignments. */
import { isTruthy, str } from "../../python/repr.ts";
import type { Dict, Value } from "../../python/value.ts";
import { unsupported } from "../jinja/failures.ts";
import { type Compilation, placed } from "./compilation.ts";

export interface Assignment {
  type: string;
  target: Value;
  order: number;
  names: string[];
  /** The top file that it is written in. */
  path: string;
}

export interface Top {
  /** By environment, each in order. */
  assignments: Map<string, Assignment[]>;
  /** By environment, the names that may be missing, whether or not their target matches. */
  optional: Map<string, Set<string>>;
  errors: string[];
}

interface TopFile {
  path: string;
  data: Dict;
}

/** An environment or a target has nothing under it, which makes Salt drop every top file. */
class Hollow extends Error {}

export function readTop(compilation: Compilation, environments: string[], name: string): Top {
  try {
    return { ...mergeTops(readFiles(compilation, environments, name)), errors: [] };
  } catch (error) {
    const entry =
      error instanceof Hollow
        ? "Error encountered while rendering pillar top file."
        : compilation.failed("Rendering Primary Top file", error);
    return { assignments: new Map(), optional: new Map(), errors: [entry] };
  }
}

/** A top file may include others, but those may not. */
function readFiles(compilation: Compilation, environments: string[], name: string): TopFile[] {
  const { roots, tree } = compilation;
  const read = (path: string | undefined, saltenv: string): TopFile[] => {
    if (path === undefined) return [];
    const data = compilation.render(path, saltenv, "");
    return [
      { path, data: data instanceof Map ? data : placed(path, "", () => unsupported("a top file that is no mapping")) },
    ];
  };
  const first = environments.map((saltenv) => read(tree.file(roots.get(saltenv) ?? [], name), saltenv)[0]);
  return environments.flatMap((saltenv, index) => {
    const top = first[index];
    if (!top) return [];
    const places = placed(top.path, "include", () =>
      includesOf(top.data).map((sls) => tree.sls(roots.get(saltenv) ?? [], sls)),
    );
    return [top, ...places.flatMap((place) => read(place?.path, saltenv))];
  });
}

function includesOf(top: Dict): string[] {
  const names = top.has("include") ? top.get("include") : [];
  if (Array.isArray(names) && names.every((name) => typeof name === "string")) return [...new Set(names)];
  return unsupported("an include that is no list of names");
}

/** A target that comes again keeps its place, and loses what it had. */
function mergeTops(files: TopFile[]): Omit<Top, "errors"> {
  const merged = new Map<string, Map<Value, Assignment>>();
  const optional = new Map<string, Set<string>>();
  for (const { path, data } of files) {
    for (const [saltenv, targets] of data) {
      if (saltenv === "include") continue;
      if (targets === null) throw new Hollow();
      if (typeof saltenv !== "string" || !(targets instanceof Map)) {
        return placed(path, str(saltenv), () => unsupported("an environment that is not a name with targets"));
      }
      for (const [target, items] of targets) {
        const { ignoreMissing, ...entry } = placed(path, str(target), () => readEntry(items));
        merged.getOrInsertComputed(saltenv, () => new Map()).set(target, { ...entry, target, path });
        if (ignoreMissing) for (const name of entry.names) optional.getOrInsert(saltenv, new Set()).add(name);
      }
    }
  }
  const inOrder = (byTarget: Map<Value, Assignment>) => [...byTarget.values()].sort((a, b) => a.order - b.order);
  return { assignments: new Map([...merged].map(([saltenv, byTarget]) => [saltenv, inOrder(byTarget)])), optional };
}

function readEntry(items: Value) {
  if (items === null) throw new Hollow();
  if (!Array.isArray(items)) unsupported("a target with no list under it");
  const entry = { type: "compound", order: 0, names: [] as string[], ignoreMissing: false };
  for (const item of items) {
    if (typeof item === "string") entry.names.push(item);
    if (!(item instanceof Map)) continue;
    if (item.has("match")) entry.type = str(item.get("match") ?? null);
    if (item.has("order")) entry.order = orderOf(item.get("order") ?? null);
    entry.ignoreMissing ||= isTruthy(item.get("ignore_missing"));
  }
  return entry;
}

/** Python's `int`, with zero for a word. */
function orderOf(value: Value): number {
  if (typeof value === "string" && /^[a-z]*$/i.test(value)) return 0;
  const isNumber = typeof value === "string" ? /^[-+]?\d+$/.test(value) : typeof value !== "object";
  const order = Math.trunc(isNumber ? Number(value) : Number.NaN);
  return Number.isSafeInteger(order) ? order : unsupported("an order that is no number");
}
