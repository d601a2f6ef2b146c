/** Turns expressions into closures. */
import { isTruthy } from "../../../python/repr.ts";
import { type Dict, tuple, type Value } from "../../../python/value.ts";
import type { Frame } from "../environment.ts";
import { fail, Unsupported, unsupported } from "../failures.ts";
import { FILTERS, LEFT_TO_SALT } from "../filters/filters.ts";
import { TESTS } from "../filters/tests.ts";
import { spend } from "../limits.ts";
import { HostObject, type Keywords, NO_KEYWORDS } from "../objects.ts";
import { type Applied, type Arguments, type Call, type Expression, isConstantLookup } from "../syntax/tree.ts";
import { attributeOf, itemOf } from "../values/access.ts";
import { ARITHMETIC, negative, positive } from "../values/arithmetic.ts";
import { COMPARISONS } from "../values/compare.ts";
import { store } from "../values/keys.ts";
import { typeName } from "../values/kinds.ts";
import { listOf, sliceOf } from "../values/sequences.ts";
import { joined, textOf } from "../values/text.ts";
import { Undefined } from "../values/undefined.ts";
import { type Evaluate, located, type Site } from "./site.ts";

const NO_ELSE = new Undefined("an 'if' without 'else' gave nothing", false);

export function compileExpression(node: Expression, site: Site): Evaluate {
  const compile = (inner: Expression): Evaluate => compileExpression(inner, site);
  switch (node.kind) {
    case "constant":
      return () => node.value;
    case "name":
      return compileName(node.name, site);
    case "list":
      return compileList(node.items, site);
    case "tuple": {
      const items = compileList(node.items, site);
      return (frame) => tuple(items(frame));
    }
    case "concat": {
      checkOperands(...node.items);
      const items = compileList(node.items, site);
      return (frame) => joined(items(frame).map(textOf), "");
    }
    case "dict": {
      const entries = node.entries.map(([key, value]) => ({ key: compile(key), value: compile(value) }));
      return (frame) => {
        const dict: Dict = new Map();
        for (const { key, value } of entries) store(dict, key(frame), value(frame));
        return dict;
      };
    }
    case "attribute": {
      const of = compile(node.of);
      return (frame) => attributeOf(of(frame), node.name);
    }
    case "item": {
      const [of, key] = [compile(node.of), compile(node.key)];
      return (frame) => itemOf(of(frame), key(frame));
    }
    case "slice": {
      const [of, start, stop, step] = [compile(node.of), compile(node.start), compile(node.stop), compile(node.step)];
      return (frame) => sliceOf(of(frame), start(frame), stop(frame), step(frame));
    }
    case "not":
    case "negative":
    case "positive": {
      const of = compile(node.of);
      const apply = { not: (value: Value) => !isTruthy(value), negative, positive }[node.kind];
      return (frame) => apply(of(frame));
    }
    case "and":
    case "or": {
      checkOperands(node.left);
      const [left, right, settles] = [compile(node.left), compile(node.right), node.kind === "or"];
      return (frame) => {
        const value = left(frame);
        return isTruthy(value) === settles ? value : right(frame);
      };
    }
    case "arithmetic": {
      const [left, right, apply] = [compile(node.left), compile(node.right), ARITHMETIC[node.operator]];
      return (frame) => apply(left(frame), right(frame));
    }
    case "compare": {
      const first = compile(node.first);
      const rest = node.rest.map(([operator, operand]) => ({ holds: COMPARISONS[operator], next: compile(operand) }));
      return (frame) => {
        let left = first(frame);
        for (const { holds, next } of rest) {
          const right = next(frame);
          if (!holds(left, right)) return false;
          left = right;
        }
        return true;
      };
    }
    case "choice": {
      checkOperands(node.test);
      const branch = (inner: Expression): Evaluate => compileExpression(inner, { ...site, isConditional: true });
      const [test, chosen] = [branch(node.test), branch(node.chosen)];
      const otherwise = node.otherwise ? branch(node.otherwise) : () => NO_ELSE;
      return (frame) => (isTruthy(test(frame)) ? chosen(frame) : otherwise(frame));
    }
    case "filter":
    case "test": {
      const [of, apply] = [compile(node.of), compileApplied(node.kind, node.applied, site)];
      return located(site, node.applied.line, (frame) => apply(of(frame), frame));
    }
    case "call":
      return compileCall(node, site);
  }
}

function checkOperands(...operands: Expression[]): void {
  if (operands.some(isConstantLookup)) unsupported("a constant lookup in a literal as an operand");
}

export function compileName(name: string, { scope }: Site): Evaluate {
  const source = scope.sourceOf(name) ?? unsupported(`using '${name}' in the filter of a set block`);
  const read = scope.reader(name);
  return (frame) => {
    const value = read(frame);
    if (value !== undefined) return value;
    return source === "parameter"
      ? unsupported(`using '${name}' out of its scope`)
      : new Undefined(`'${name}' is undefined`);
  };
}

function compileList(nodes: Expression[], site: Site): (frame: Frame) => Value[] {
  const items = nodes.map((node) => compileExpression(node, site));
  return (frame) => {
    spend(1 + items.length);
    return items.map((item) => item(frame));
  };
}

function compileArguments({ positional, named, spread, spreadNamed }: Arguments, site: Site) {
  const listed = compileList(positional, site);
  const pairs = named.map(([name, value]) => ({ name, value: compileExpression(value, site) }));
  const [more, moreNamed] = [spread, spreadNamed].map((node) => node && compileExpression(node, site));

  function keywords(frame: Frame): Keywords {
    const found = new Map<string, Value>();
    for (const { name, value } of pairs) found.set(name, value(frame));
    if (!moreNamed) return found;
    const dict = moreNamed(frame);
    if (!(dict instanceof Map)) return unsupported(`'**' on ${typeName(dict)}`);
    spend(dict.size);
    for (const [name, value] of dict) {
      if (typeof name !== "string" || found.has(name)) return fail("'**' gave a name twice, or one that is not text");
      found.set(name, value);
    }
    return found;
  }
  return {
    args: more ? (frame: Frame) => listed(frame).concat(listOf(more(frame))) : listed,
    keywords: pairs.length > 0 || moreNamed ? keywords : () => NO_KEYWORDS,
  };
}

export function compileApplied(kind: "filter" | "test", { name, args: given, line }: Applied, site: Site) {
  const apply = (kind === "filter" ? FILTERS : TESTS).get(name);
  const { args, keywords } = compileArguments(given, site);
  const missing = `the ${kind} '${name}'`;
  if (!apply && !site.isConditional && !LEFT_TO_SALT[kind].has(name)) throw new Unsupported(missing, site.file, line);
  return (value: Value, frame: Frame): Value =>
    apply ? apply(value, args(frame), keywords(frame), frame.context.environment) : unsupported(missing);
}

/** `caller` makes the body of a call block. */
export function compileCall(node: Call, site: Site, caller?: Evaluate): Evaluate {
  const callee = compileExpression(node.callee, site);
  const { args, keywords } = compileArguments(node.args, site);
  return located(site, node.line, (frame) => {
    const called = callee(frame);
    if (!(called instanceof HostObject)) return fail(`${typeName(called)} cannot be called`);
    const [given, named] = [args(frame), keywords(frame)];
    if (!caller) return called.call(given, named);
    if (named.has("caller")) fail("a call block is given a 'caller' of its own");
    return called.call(given, new Map(named).set("caller", caller(frame)));
  });
}
