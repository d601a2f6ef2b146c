/** Turns statements into closures. */
import { isTruthy } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { Frame, type Program } from "../environment.ts";
import { fail } from "../failures.ts";
import { deeper, spend } from "../limits.ts";
import type { Statement, StatementOf } from "../syntax/tree.ts";
import { asText } from "../values/kinds.ts";
import { printed } from "../values/text.ts";
import { compileApplied, compileCall, compileExpression } from "./expressions.ts";
import { compileImport, compileInclude } from "./imports.ts";
import { compileLoop } from "./loops.ts";
import { compileMacro } from "./macros.ts";
import { Layout, Scope } from "./scope.ts";
import { type Execute, located, placed, type Site, within, write } from "./site.ts";
import { type Assign, compileStore, compileTarget } from "./targets.ts";

export function compileProgram(body: Statement[], file: string): Program {
  const scope = new Scope(new Layout()).note(body);
  const run = compileBlock(body, {
    file,
    scope,
    isConditional: false,
    isCaptured: false,
    loops: 0,
    block: compileBlock,
  });
  const enter = scope.entry();
  return (context) =>
    deeper(() => {
      const frame = new Frame(scope.layout.size, context);
      enter(frame);
      run(frame);
      return frame.output;
    });
}

function compileBlock(body: Statement[], site: Site): Execute {
  const steps = body.map((statement) => {
    try {
      return compileStatement(statement, site);
    } catch (error) {
      throw placed(error, site.file, statement.line);
    }
  });
  return (frame) => {
    let at = 0;
    try {
      for (; at < steps.length; at++) {
        spend(1);
        const jump = (steps[at] as Execute)(frame);
        if (jump) return jump;
      }
    } catch (error) {
      throw placed(error, site.file, body[at]?.line);
    }
  };
}

function compileStatement(node: Statement, site: Site): Execute {
  switch (node.kind) {
    case "text":
      return (frame) => write(frame, node.text);
    case "print": {
      const value = compileExpression(node.value, site);
      return (frame) => write(frame, printed(value(frame)));
    }
    case "do": {
      const value = compileExpression(node.value, site);
      return (frame) => void value(frame);
    }
    case "set": {
      const [value, assign] = [compileExpression(node.value, site), compileTarget(node.target, site)];
      return (frame) => assign(frame, value(frame));
    }
    case "setBlock":
      return compileCapture(node, site, compileTarget(node.target, site));
    case "filterBlock":
      return compileCapture(node, site, (frame, value) => write(frame, asText(value)));
    case "macro": {
      const [make, assign] = [compileMacro(node.name, node.macro, site), compileStore(node.name, site)];
      return (frame) => assign(frame, make(frame));
    }
    case "callBlock": {
      const call = compileCall(node.call, site, compileMacro("caller", node.macro, site));
      return (frame) => write(frame, asText(call(frame)));
    }
    case "break":
    case "continue":
      return site.loops > 0 ? () => node.kind : fail(`'${node.kind}' outside a loop`);
    case "if":
      return compileIf(node, { ...site, isConditional: true });
    case "for":
      return compileLoop(node, site);
    case "with":
      return compileWith(node, site);
    case "include":
      return compileInclude(node, site);
    case "import":
    case "from":
      return compileImport(node, site);
    case "group":
      return compileBlock(node.body, site);
  }
}

function compileIf(node: StatementOf<"if">, site: Site): Execute {
  const branches = node.branches.map(({ test, body, line }) => {
    const value = compileExpression(test, site);
    return { holds: located(site, line, (frame) => isTruthy(value(frame))), run: compileBlock(body, site) };
  });
  const otherwise = compileBlock(node.otherwise, site);
  return (frame) => {
    for (const { holds, run } of branches) if (holds(frame)) return run(frame);
    return otherwise(frame);
  };
}

function compileWith({ targets, values, body }: StatementOf<"with">, site: Site): Execute {
  const scope = site.scope.inner();
  scope.declareAll(targets);
  const inner = within(site, scope.note(body));
  const assigns = targets.map((target) => compileTarget(target, inner));
  const evaluates = values.map((value) => compileExpression(value, site));
  const [enter, run, leave] = [scope.entry(), compileBlock(body, inner), scope.exit()];
  return (frame) => {
    enter(frame);
    for (const [index, evaluate] of evaluates.entries()) assigns[index]?.(frame, evaluate(frame));
    return run(frame) ?? leave(frame);
  };
}

/** Runs a body for its output, and gives that to `use` through the filters. */
function compileCapture(node: StatementOf<"setBlock" | "filterBlock">, site: Site, use: Assign): Execute {
  const scope = site.scope.inner().note(node.body);
  const inner = within(site, scope, { isCaptured: true });
  const filters = node.filters.map((applied) => compileApplied("filter", applied, inner));
  const [enter, run, leave] = [scope.entry(), compileBlock(node.body, inner), scope.exit()];
  return (frame) => {
    const before = frame.output;
    frame.output = "";
    enter(frame);
    const jump = run(frame);
    const captured = frame.output;
    frame.output = before;
    if (jump) return jump;
    const value = filters.reduce<Value>((input, apply) => apply(input, frame), captured);
    use(frame, value);
    leave(frame);
  };
}
