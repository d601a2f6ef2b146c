/** Jinja's expressions, from the loosest operator to the tightest. Their order is not quite Python's. */
import type { Tokens } from "./tokens.ts";
import type { Applied, Arguments, Arithmetic, Call, Comparison, Constant, Expression } from "./tree.ts";

type Reader = (tokens: Tokens) => Expression;

export const WORDS = new Map<string, Constant>(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
);
const COMPARISONS = ["==", "!=", "<", "<=", ">", ">=", "in"] as const;
const NONE: Expression = { kind: "constant", value: null };
export const NO_ARGUMENTS: Arguments = { positional: [], named: [] };

/** One expression, or several with commas, which make a tuple. */
export function expressions(tokens: Tokens, read: Reader = expression): Expression {
  const first = read(tokens);
  if (!tokens.sees(",")) return first;
  const items = [first];
  while (tokens.skip(",") && !tokens.seesOneOf(["}}", "%}", ")"])) items.push(read(tokens));
  return { kind: "tuple", items };
}

export function expression(tokens: Tokens): Expression {
  return tokens.nested(() => {
    let chosen = disjunction(tokens);
    while (tokens.skip("if")) {
      const test = disjunction(tokens);
      chosen = { kind: "choice", test, chosen, otherwise: tokens.skip("else") ? expression(tokens) : undefined };
    }
    return chosen;
  });
}

function logical(kind: "and" | "or", operand: Reader): Reader {
  return (tokens) => {
    let left = operand(tokens);
    while (tokens.skip(kind)) left = { kind, left, right: operand(tokens) };
    return left;
  };
}

function arithmetic(operators: Arithmetic[], operand: Reader): Reader {
  return (tokens) => {
    let left = operand(tokens);
    for (let operator = tokens.skipOneOf(operators); operator; operator = tokens.skipOneOf(operators)) {
      left = { kind: "arithmetic", operator, left, right: operand(tokens) };
    }
    return left;
  };
}

export const disjunction = logical("or", logical("and", negation));
const sum = arithmetic(["+", "-"], concatenation);
const product = arithmetic(["*", "/", "//", "%"], arithmetic(["**"], filtered));

function negation(tokens: Tokens): Expression {
  if (tokens.skip("not")) return { kind: "not", of: tokens.nested(() => negation(tokens)) };
  const first = sum(tokens);
  const rest: [Comparison, Expression][] = [];
  for (;;) {
    const operator = tokens.skip("not", "in") ? "not in" : tokens.skipOneOf(COMPARISONS);
    if (!operator) return rest.length > 0 ? { kind: "compare", first, rest } : first;
    rest.push([operator, sum(tokens)]);
  }
}

function concatenation(tokens: Tokens): Expression {
  const items = [product(tokens)];
  while (tokens.skip("~")) items.push(product(tokens));
  return items.length > 1 ? { kind: "concat", items } : (items[0] as Expression);
}

function filtered(tokens: Tokens): Expression {
  for (let of = signed(tokens); ; ) {
    if (tokens.skip("|")) of = { kind: "filter", of, applied: filter(tokens) };
    else if (tokens.skip("is", "not")) of = { kind: "not", of: { kind: "test", of, applied: test(tokens) } };
    else if (tokens.skip("is")) of = { kind: "test", of, applied: test(tokens) };
    else if (tokens.sees("(")) of = call(tokens, of);
    else return of;
  }
}

export function filter(tokens: Tokens): Applied {
  const { line } = tokens.current;
  let name = tokens.name();
  while (tokens.skip(".")) name += `.${tokens.name()}`;
  return { name, args: tokens.sees("(") ? callArguments(tokens) : NO_ARGUMENTS, line };
}

/** A test may have one argument without brackets. */
function test(tokens: Tokens): Applied {
  const applied = filter(tokens);
  const { kind } = tokens.current;
  const hasOperand = kind === "name" || kind === "literal" || tokens.seesOneOf(["[", "{"]);
  if (applied.args !== NO_ARGUMENTS || !hasOperand || tokens.seesOneOf(["else", "or", "and"])) return applied;
  if (tokens.sees("is")) tokens.fail("tests cannot be chained with 'is'");
  return { ...applied, args: { positional: [suffixed(tokens, primary(tokens))], named: [] } };
}

function signed(tokens: Tokens): Expression {
  const sign = tokens.skipOneOf(["-", "+"]);
  if (!sign) return suffixed(tokens, primary(tokens));
  return { kind: sign === "-" ? "negative" : "positive", of: tokens.nested(() => signed(tokens)) };
}

function suffixed(tokens: Tokens, first: Expression): Expression {
  for (let of = first; ; ) {
    if (tokens.skip("[")) of = subscript(tokens, of);
    else if (tokens.sees("(")) of = call(tokens, of);
    else if (!tokens.skip(".")) return of;
    else if (typeof tokens.current.value === "bigint") of = { kind: "item", of, key: primary(tokens) };
    else of = { kind: "attribute", of, name: tokens.name() };
  }
}

function subscript(tokens: Tokens, of: Expression): Expression {
  const bound = (): Expression => (tokens.seesOneOf([":", "]"]) ? NONE : expression(tokens));
  const start = tokens.sees(":") ? NONE : expression(tokens);
  if (tokens.sees(",")) tokens.decline("a subscript with commas");
  const node: Expression = tokens.skip(":")
    ? { kind: "slice", of, start, stop: bound(), step: tokens.skip(":") ? bound() : NONE }
    : { kind: "item", of, key: start };
  tokens.expect("]");
  return node;
}

function call(tokens: Tokens, callee: Expression): Call {
  const { line } = tokens.current;
  return { kind: "call", callee, args: callArguments(tokens), line };
}

function callArguments(tokens: Tokens): Arguments {
  const args: Arguments = { positional: [], named: [] };
  tokens.expect("(");
  tokens.listed(")", () => {
    const { kind, text } = tokens.current;
    if (args.spreadNamed) tokens.fail("an argument after '**'");
    if (tokens.skip("**")) {
      args.spreadNamed = expression(tokens);
    } else if (kind === "name" && tokens.skip(text, "=")) {
      if (args.named.some(([name]) => name === text)) tokens.fail(`the argument '${text}' is given twice`);
      args.named.push([text, expression(tokens)]);
    } else if (!args.spread && tokens.skip("*")) {
      args.spread = expression(tokens);
    } else {
      if (args.spread || args.named.length > 0) tokens.fail("an argument without a name follows others");
      args.positional.push(expression(tokens));
    }
  });
  return args;
}

function primary(tokens: Tokens): Expression {
  if (tokens.current.kind === "literal") {
    let value = tokens.next().value as Constant;
    while (typeof value === "string" && typeof tokens.current.value === "string") value += tokens.next().value;
    return { kind: "constant", value };
  }
  if (tokens.current.kind === "name") {
    if (tokens.sees("self")) tokens.decline("the variable 'self'");
    const name = tokens.name();
    const value = WORDS.get(name);
    return value === undefined ? { kind: "name", name } : { kind: "constant", value };
  }
  if (tokens.skip("[")) return { kind: "list", items: tokens.listed("]", () => expression(tokens)) };
  if (tokens.skip("{")) return { kind: "dict", entries: tokens.listed("}", () => entry(tokens)) };
  if (tokens.skip("(", ")")) return { kind: "tuple", items: [] };
  if (!tokens.skip("(")) tokens.expected("an expression");
  const inner = expressions(tokens);
  tokens.expect(")");
  return inner;
}

function entry(tokens: Tokens): [Expression, Expression] {
  const key = expression(tokens);
  tokens.expect(":");
  return [key, expression(tokens)];
}
