/** YAML as Salt reads it. The library does the syntax; scalars, merge keys and duplicates follow Salt's loader. */
import { isAlias, isMap, isScalar, LineCounter, type ParsedNode, parseDocument, type YAMLMap } from "yaml";
import type { Mistake } from "./config-error.ts";
import { invisibleProblem, revealInvisible } from "./invisible.ts";
import type { Mapping, Tree } from "./tree.ts";
import { indentContinuations } from "./yaml-indent.ts";
import { plainScalar, taggedScalar } from "./yaml-scalars.ts";
import { settingAround, syntaxProblem } from "./yaml-slips.ts";

/** Aliases of aliases grow exponentially once written out. */
const VALUES_MAX = 1_000_000;

class TreeBuilder {
  /** Whether a mistake has cost the tree a value. */
  hasHoles = false;
  private readonly anchors = new Map<string, { value: Tree["value"]; size: number }>();
  private size = 0;

  constructor(
    private readonly file: string,
    private readonly lines: LineCounter,
    private readonly mistakes: Mistake[],
  ) {}

  build(node: ParsedNode | null, path: string[], offset = node?.range[0] ?? 0): Tree {
    const sizeBefore = this.size++;
    const value = node && this.valueOf(node, path);
    if (node?.anchor) this.anchors.set(node.anchor, { value, size: this.size - sizeBefore });
    const tree = { file: this.file, line: this.lines.linePos(offset).line || 1, value };
    const isWholeFloat = Number.isInteger(value) && isScalar(node) && node.source.includes(".");
    return isWholeFloat ? { ...tree, spelling: `${value}.0` } : tree;
  }

  private valueOf(node: ParsedNode, path: string[]): Tree["value"] {
    if (isAlias(node)) {
      const anchor = this.anchors.get(node.source);
      if (!anchor)
        return this.fail(node, path, `*${node.source} names no earlier anchor; quote a value that starts with *`);
      this.size += anchor.size;
      return this.size > VALUES_MAX ? this.fail(node, path, "aliases expand to too many values") : anchor.value;
    }
    const tag = node.tag?.replace("tag:yaml.org,2002:", "");
    const badTag = () => this.fail(node, path, `the YAML tag "${tag}" is unknown or does not fit its value`);
    if (isScalar(node)) {
      if (!tag) return node.type === "PLAIN" ? plainScalar(node.source) : node.source;
      const value = taggedScalar(tag, node.source);
      return value === undefined ? badTag() : value;
    }
    if (tag && tag !== "map" && tag !== "seq") return badTag();
    return isMap(node) ? this.mapping(node, path) : node.items.map((item) => this.build(item, path));
  }

  private mapping(node: YAMLMap.Parsed, path: string[]): Mapping {
    const own: Mapping = new Map();
    const inherited: [string, Tree][] = [];
    for (const { key, value } of node.items) {
      if (isScalar(key) && key.type === "PLAIN" && key.source === "<<") {
        const merged = this.build(value, path);
        for (const source of Array.isArray(merged.value) ? merged.value.toReversed() : [merged]) {
          if (source.value instanceof Map) inherited.push(...source.value);
          else this.fail(key, path, "<< takes a mapping or a list of mappings");
        }
        continue;
      }
      const { value: label, spelling } = this.build(key, path);
      if (label instanceof Object) {
        this.fail(key, path, "a key must be a single value; Jinja is not rendered here");
        continue;
      }
      const name = spelling ?? String(label);
      // A no-break space as indentation makes a new top-level setting, and so empties the rule above it.
      const invisible = isScalar(key) && key.type === "PLAIN" && invisibleProblem(`${name.at(0)}${name.at(-1)}`);
      if (invisible) this.fail(key, [...path, revealInvisible(name)], `the name ${invisible}`);
      const first = own.get(name);
      if (first) this.note(key, [...path, name], `already set on line ${first.line}`);
      own.set(name, this.build(value, [...path, name], key.range[0]));
    }
    return new Map([...inherited, ...own]);
  }

  private fail(node: ParsedNode, path: string[], problem: string): null {
    this.hasHoles = true;
    this.note(node, path, problem);
    return null;
  }

  private note(node: ParsedNode, path: string[], problem: string): void {
    const { line } = this.lines.linePos(node.range[0]);
    this.mistakes.push({ file: this.file, line, setting: path.join("."), problem });
  }
}

function parseSyntax(text: string) {
  const lines = new LineCounter();
  const { contents, errors } = parseDocument(text, {
    schema: "failsafe",
    resolveKnownTags: false,
    uniqueKeys: false,
    prettyErrors: false,
    lineCounter: lines,
  });
  // PyYAML needs no space between a closing quote or bracket and a comment.
  return {
    text,
    contents,
    errors: errors.filter(({ message }) => !message.startsWith("Comments must be separated")),
    lines,
  };
}

/** Adds what is wrong to `mistakes`. Broken YAML yields no tree, so that one slip is reported once. */
export function parseTree(source: string, file: string, mistakes: Mistake[]): Tree | undefined {
  const strict = parseSyntax(source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));
  const { text, contents, errors, lines } =
    strict.errors.length > 0 ? parseSyntax(indentContinuations(strict.text)) : strict;
  if (errors.length === 0) {
    const builder = new TreeBuilder(file, lines, mistakes);
    const tree = builder.build(contents, []);
    return builder.hasHoles ? undefined : tree;
  }

  // One slip confuses the parser for lines to come. Only tabs are sure to be mistakes of their own.
  const tabs = errors.filter(({ code }) => code === "TAB_AS_INDENT");
  for (const error of tabs.length > 0 ? tabs : errors.slice(0, 1)) {
    const { line } = lines.linePos(error.pos[0]);
    const soFar = text.split("\n", line);
    mistakes.push({ file, line, setting: settingAround(soFar), problem: syntaxProblem(error, soFar.at(-1) ?? "") });
  }
  return undefined;
}
