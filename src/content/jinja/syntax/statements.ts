/** Jinja's tags, and those that Salt adds. */
import { disjunction, expression, expressions, filter, NO_ARGUMENTS, WORDS } from "./expressions.ts";
import type { Tokens } from "./tokens.ts";
import type { Applied, Branch, Expression, MacroDefinition, Statement, StatementOf, Target } from "./tree.ts";

/** Reads what follows a tag's name, up to the `%}` of its last tag. */
type Reader = (tokens: Tokens, line: number) => Statement;

/** Reads up to a tag with one of these names, which is left to be read, or with none to the end. */
export function statements(tokens: Tokens, ...ends: string[]): Statement[] {
  const found: Statement[] = [];
  for (;;) {
    const { kind, text, line } = tokens.next();
    if (kind === "end") return ends.length === 0 ? found : tokens.expected(`'${ends.at(-1)}'`);
    if (kind === "text") {
      found.push({ kind, text, line });
    } else if (text === "{{") {
      found.push({ kind: "print", value: expressions(tokens), line });
      tokens.expect("}}");
    } else {
      if (tokens.seesOneOf(ends)) return found;
      const name = tokens.name();
      const read = TAGS.get(name) ?? unknownTag(tokens, name);
      found.push(tokens.nested(() => read(tokens, line)));
      tokens.expect("%}");
    }
  }
}

function unknownTag(tokens: Tokens, name: string): never {
  const isJinja = ["block", "extends", "autoescape"].includes(name);
  return isJinja ? tokens.decline(`the tag '${name}'`) : tokens.fail(`unexpected tag '${name}'`);
}

function section(tokens: Tokens, ...ends: string[]): Statement[] {
  tokens.skip(":");
  tokens.expect("%}");
  return statements(tokens, ...ends);
}

function bodyUntil(tokens: Tokens, end: string): Statement[] {
  const body = section(tokens, end);
  tokens.next();
  return body;
}

/** What follows an `else`, if one comes before `end`. */
const lastSection = (tokens: Tokens, end: string): Statement[] =>
  tokens.next().text === end ? [] : bodyUntil(tokens, end);

function variable(tokens: Tokens): string {
  const name = tokens.name();
  return WORDS.has(name) ? tokens.fail(`'${name}' cannot be set`) : name;
}

function targets(tokens: Tokens, allowMembers = false): Target {
  const one = (): Target => {
    if (tokens.skip("(")) {
      const inner = tokens.nested(() => targets(tokens));
      tokens.expect(")");
      return inner;
    }
    const name = variable(tokens);
    return allowMembers && tokens.skip(".")
      ? { kind: "member", namespace: name, name: tokens.name() }
      : { kind: "store", name };
  };
  const first = one();
  if (!tokens.sees(",")) return first;
  const all = [first];
  while (tokens.skip(",") && !tokens.sees(")")) all.push(one());
  return { kind: "unpack", targets: all };
}

function filters(tokens: Tokens): Applied[] {
  const found: Applied[] = [];
  while (tokens.skip("|")) found.push(filter(tokens));
  return found;
}

function signature(tokens: Tokens): Omit<MacroDefinition, "body"> {
  const defaults: Expression[] = [];
  const parameter = (): string => {
    const name = variable(tokens);
    if (tokens.skip("=")) defaults.push(expression(tokens));
    else if (defaults.length > 0) tokens.fail(`the parameter '${name}' needs a default, as those before it have`);
    return name;
  };
  tokens.expect("(");
  const names = tokens.listed(")", parameter, false);
  if (new Set(names).size < names.length) tokens.fail("a parameter is named twice");
  return { parameters: names.map((name) => ({ kind: "store", name })), defaults };
}

function contextWanted(tokens: Tokens): boolean | undefined {
  if (tokens.skip("with", "context")) return true;
  return tokens.skip("without", "context") ? false : undefined;
}

function readImport(tokens: Tokens, line: number): StatementOf<"import"> {
  const path = expression(tokens);
  tokens.expect("as");
  return { kind: "import", path, name: variable(tokens), withContext: contextWanted(tokens) ?? false, line };
}

function readFrom(tokens: Tokens, line: number): Statement {
  const path = expression(tokens);
  tokens.expect("import");
  const names: [string, string][] = [];
  let withContext: boolean | undefined;
  do {
    withContext = contextWanted(tokens);
    if (withContext !== undefined) break;
    const name = variable(tokens);
    if (name.startsWith("_")) tokens.fail(`'${name}' cannot be imported, as it starts with an underscore`);
    names.push([name, tokens.skip("as") ? variable(tokens) : name]);
  } while (tokens.skip(","));
  return { kind: "from", path, names, withContext: withContext ?? contextWanted(tokens) ?? false, line };
}

const JINJA_TAGS: Record<string, Reader> = {
  import: readImport,
  from: readFrom,
  break: (_tokens, line) => ({ kind: "break", line }),
  continue: (_tokens, line) => ({ kind: "continue", line }),
  do: (tokens, line) => ({ kind: "do", value: expressions(tokens), line }),
  print(tokens, line) {
    const body: Statement[] = [];
    do body.push({ kind: "print", value: expression(tokens), line });
    while (tokens.skip(","));
    return { kind: "group", body, line };
  },
  set(tokens, line) {
    const target = targets(tokens, true);
    if (tokens.skip("=")) return { kind: "set", target, value: expressions(tokens), line };
    return { kind: "setBlock", target, filters: filters(tokens), body: bodyUntil(tokens, "endset"), line };
  },
  if(tokens, line) {
    const branches: Branch[] = [];
    do {
      const { line } = tokens.current;
      branches.push({ test: expressions(tokens, disjunction), body: section(tokens, "elif", "else", "endif"), line });
    } while (tokens.skip("elif"));
    return { kind: "if", branches, otherwise: lastSection(tokens, "endif"), line };
  },
  for(tokens, line) {
    const target = targets(tokens);
    tokens.expect("in");
    const over = expressions(tokens, disjunction);
    const test = tokens.skip("if") ? expression(tokens) : undefined;
    const recursive = tokens.skip("recursive");
    const body = section(tokens, "else", "endfor");
    return { kind: "for", target, over, body, otherwise: lastSection(tokens, "endfor"), test, recursive, line };
  },
  with(tokens, line) {
    const [names, values]: [Target[], Expression[]] = [[], []];
    while (!tokens.sees("%}")) {
      if (names.length > 0) tokens.expect(",");
      names.push(targets(tokens));
      tokens.expect("=");
      values.push(expression(tokens));
    }
    return { kind: "with", targets: names, values, body: bodyUntil(tokens, "endwith"), line };
  },
  macro(tokens, line) {
    const name = variable(tokens);
    return { kind: "macro", name, macro: { ...signature(tokens), body: bodyUntil(tokens, "endmacro") }, line };
  },
  call(tokens, line) {
    const head = tokens.sees("(") ? signature(tokens) : { parameters: [], defaults: [] };
    const call = expression(tokens);
    if (call.kind !== "call") return tokens.fail("a call block needs a call");
    return { kind: "callBlock", call, macro: { ...head, body: bodyUntil(tokens, "endcall") }, line };
  },
  filter(tokens, line) {
    const applied = [filter(tokens), ...filters(tokens)];
    return { kind: "filterBlock", body: bodyUntil(tokens, "endfilter"), filters: applied, line };
  },
  include(tokens, line) {
    const path = expression(tokens);
    const ignoreMissing = tokens.skip("ignore", "missing");
    return { kind: "include", path, ignoreMissing, withContext: contextWanted(tokens) ?? true, line };
  },
  profile(tokens, line) {
    tokens.expect("as");
    const label: Statement = { kind: "do", value: expression(tokens), line };
    return { kind: "group", body: [label, ...bodyUntil(tokens, "endprofile")], line };
  },
};

/** `import_yaml` imports a template and parses its output. `load_yaml` parses what a macro of its body gives. */
function serializerTags(format: string): [string, Reader][] {
  const parsed = (target: Target, of: Expression, line: number): Statement => {
    const applied = { name: `load_${format}`, args: NO_ARGUMENTS, line };
    return { kind: "set", target, value: { kind: "filter", of, applied }, line };
  };
  const importing: Reader = (tokens, line) => {
    const imported = readImport(tokens, line);
    const { name, path } = imported;
    // Salt works the path out once more, for its log.
    const label: Statement = { kind: "do", value: path, line };
    return {
      kind: "group",
      body: [label, imported, parsed({ kind: "store", name }, { kind: "name", name }, line)],
      line,
    };
  };
  const loading: Reader = (tokens, line) => {
    tokens.expect("as");
    const target = targets(tokens);
    const name = "_the body of a load tag";
    const macro = { parameters: [], defaults: [], body: bodyUntil(tokens, "endload") };
    const text: Expression = { kind: "call", callee: { kind: "name", name }, args: NO_ARGUMENTS, line };
    return { kind: "group", body: [{ kind: "macro", name, macro, line }, parsed(target, text, line)], line };
  };
  return [
    [`import_${format}`, importing],
    [`load_${format}`, loading],
  ];
}

const TAGS = new Map([...Object.entries(JINJA_TAGS), ...["yaml", "json", "text"].flatMap(serializerTags)]);
