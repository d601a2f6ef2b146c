/** A parsed template. Each node's fields are in the order in which Jinja looks through them for names. */

export type Constant = null | boolean | bigint | number | string;
export type Arithmetic = "+" | "-" | "*" | "/" | "//" | "%" | "**";
export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in";

export interface Arguments {
  positional: Expression[];
  named: [name: string, value: Expression][];
  /** `*list` and `**dict`. */
  spread?: Expression;
  spreadNamed?: Expression;
}

/** A filter or a test, with its arguments. */
export interface Applied {
  name: string;
  args: Arguments;
  line: number;
}

export interface Call {
  kind: "call";
  callee: Expression;
  args: Arguments;
  line: number;
}

export type Expression =
  | { kind: "constant"; value: Constant }
  | { kind: "name"; name: string }
  | { kind: "list" | "tuple" | "concat"; items: Expression[] }
  | { kind: "dict"; entries: [key: Expression, value: Expression][] }
  | { kind: "attribute"; of: Expression; name: string }
  | { kind: "item"; of: Expression; key: Expression }
  | { kind: "slice"; of: Expression; start: Expression; stop: Expression; step: Expression }
  | { kind: "not" | "negative" | "positive"; of: Expression }
  | { kind: "and" | "or"; left: Expression; right: Expression }
  | { kind: "arithmetic"; operator: Arithmetic; left: Expression; right: Expression }
  | { kind: "compare"; first: Expression; rest: [Comparison, Expression][] }
  | { kind: "choice"; test: Expression; chosen: Expression; otherwise?: Expression }
  | { kind: "filter" | "test"; of: Expression; applied: Applied }
  | Call;

export type Target =
  | { kind: "store"; name: string }
  | { kind: "unpack"; targets: Target[] }
  /** `namespace.name` */
  | { kind: "member"; namespace: string; name: string };

export interface MacroDefinition {
  parameters: { kind: "store"; name: string }[];
  /** Of the last parameters. */
  defaults: Expression[];
  body: Statement[];
}

export interface Branch {
  test: Expression;
  body: Statement[];
  line: number;
}

export type Statement = { line: number } & (
  | { kind: "text"; text: string }
  | { kind: "print" | "do"; value: Expression }
  | { kind: "set"; target: Target; value: Expression }
  | { kind: "setBlock"; target: Target; filters: Applied[]; body: Statement[] }
  | { kind: "filterBlock"; body: Statement[]; filters: Applied[] }
  | { kind: "if"; branches: Branch[]; otherwise: Statement[] }
  | {
      kind: "for";
      target: Target;
      over: Expression;
      body: Statement[];
      otherwise: Statement[];
      test?: Expression;
      recursive: boolean;
    }
  | { kind: "break" | "continue" }
  | { kind: "with"; targets: Target[]; values: Expression[]; body: Statement[] }
  | { kind: "macro"; name: string; macro: MacroDefinition }
  | { kind: "callBlock"; call: Call; macro: MacroDefinition }
  | { kind: "include"; path: Expression; withContext: boolean; ignoreMissing: boolean }
  | { kind: "import"; path: Expression; withContext: boolean; name: string }
  | { kind: "from"; path: Expression; withContext: boolean; names: [name: string, alias: string][] }
  /** Salt's tags stand for several statements. */
  | { kind: "group"; body: Statement[] }
);

export type StatementOf<Kind> = Statement & { kind: Kind };

export interface Mention {
  kind: "name" | "store";
  name: string;
}

/** Every variable that is read or set anywhere within these nodes. */
export function mentionsIn(nodes: unknown, found: Mention[] = []): Mention[] {
  if (typeof nodes !== "object" || nodes === null) return found;
  if ("kind" in nodes && (nodes.kind === "name" || nodes.kind === "store")) found.push(nodes as Mention);
  else for (const child of Object.values(nodes)) mentionsIn(child, found);
  return found;
}

/**
 * Whether this looks into a literal, as `[1][2]` does. Jinja works that out when it compiles, so one that is undefined
 * can fail a template in which it is never reached.
 */
export function isConstantLookup(node: Expression): boolean {
  const isPick = node.kind === "filter" && ["first", "last", "attr"].includes(node.applied.name);
  const looksUp = node.kind === "item" || node.kind === "attribute" || isPick;
  return looksUp && node.of.kind !== "call" && mentionsIn(node).length === 0;
}

/** Jinja provides `loop`, `caller`, `varargs` and `kwargs` only to a body that reads them before it sets them. */
export const asksFor = (mentions: Mention[], name: string): boolean =>
  mentions.find((mention) => mention.name === name)?.kind === "name";
