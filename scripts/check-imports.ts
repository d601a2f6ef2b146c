/** Checks that imports under src/ follow the order of its folders, and form no cycles. Takes another folder to check. */
import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";

/** A part may import from its own row and those before it. */
// biome-ignore format: a table
const ORDER = [
  ["io"], ["wire"], ["python"], ["flow"], ["store"], ["link"], ["fleet"], ["jobs"], ["content"], ["exec"], ["control"],
  ["config", "observe"], ["roles"], ["cli"], ["main.ts"],
];
const USED_BY_ALL = ["config", "observe"];

/** The transpiler passes over type-only imports, so they are made to look like plain ones. */
const TYPE_MARK = /\b(import|export)\s+type\s+(?=[{*]|[\w$]+\s+from\s*["'])/g;
const BRACES = /\b(import|export)\s*\{[^{}]*\}\s*from\s*(?=["'])/g;
/** It cannot be made to see `import("./x.ts").Type`. Lines that begin as comments are left out. */
const IMPORT_IN_TYPE = /\bimport\(\s*["']([^"']+)["']\s*\)/g;
const COMMENT_LINE = /^\s*(\/\/|\/?\*).*$/gm;

/** Each file, with the files that it imports. Paths are relative to the folder being checked. */
type Graph = Map<string, string[]>;

const transpiler = new Bun.Transpiler({ loader: "ts" });
const partOf = (file: string): string => file.split("/")[0] as string;
const rankOf = (file: string): number => ORDER.findIndex((row) => row.includes(partOf(file)));

function specifiersIn(source: string): string[] {
  const plain = source.replace(/^#!.*/, "").replace(TYPE_MARK, "$1 ").replace(BRACES, "import ");
  const inTypes = source.replace(COMMENT_LINE, "").matchAll(IMPORT_IN_TYPE);
  return [...transpiler.scanImports(plain).map(({ path }) => path), ...inTypes.map((match) => match[1] as string)];
}

function readGraph(root: string, problems: string[]): Graph {
  const files = new Set([...new Bun.Glob("**/*.ts").scanSync(root)].sort());
  const locate = (path: string): string =>
    [`${path.replace(/\.js$/, "")}.ts`, posix.join(path, "index.ts")].find((name) => files.has(name)) ?? path;
  const graph: Graph = new Map();
  for (const file of files) {
    try {
      const local = specifiersIn(readFileSync(join(root, file), "utf8")).filter((path) => path.startsWith("."));
      graph.set(file, [...new Set(local.map((path) => locate(posix.join(posix.dirname(file), path))))]);
    } catch (error) {
      problems.push(`${file} cannot be read: ${(error as Error).message}`);
    }
  }
  return graph;
}

function* orderProblems(graph: Graph): Generator<string> {
  for (const [file, imports] of graph) {
    if (rankOf(file) < 0) {
      yield `${file} is in no known part: move it, or add "${partOf(file)}" to ORDER in scripts/check-imports.ts`;
      continue;
    }
    for (const imported of imports) {
      if (partOf(imported) === ".." && imported !== "../package.json") {
        yield `${file} imports ${imported}, which is outside the source folder`;
      } else if (rankOf(imported) > rankOf(file) && !USED_BY_ALL.includes(partOf(imported))) {
        const [early, late] = [partOf(file), partOf(imported)];
        yield `${file} imports ${imported}, but ${late} comes after ${early}: declare an interface in ${early}, and let the role supply it`;
      }
    }
  }
}

function* cycleProblems(graph: Graph): Generator<string> {
  const done = new Set<string>();
  function* visit(file: string, trail: string[]): Generator<string> {
    if (done.has(file)) return;
    if (trail.includes(file)) {
      yield `a cycle of imports: ${[...trail.slice(trail.indexOf(file)), file].join(" -> ")}`;
      return;
    }
    for (const imported of graph.get(file) ?? []) yield* visit(imported, [...trail, file]);
    done.add(file);
  }
  for (const file of graph.keys()) yield* visit(file, []);
}

function problemsIn(root: string): string[] {
  if (!existsSync(root)) return [`${root} does not exist`];
  const problems: string[] = [];
  const graph = readGraph(root, problems);
  if (graph.size + problems.length === 0) return [`${root} holds no TypeScript files`];
  return [...problems, ...orderProblems(graph), ...cycleProblems(graph)];
}

const problems = problemsIn(process.argv[2] ?? join(import.meta.dir, "../src"));
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
