import { isTruthy } from "../../../python/repr.ts";
import { tuple, type Value } from "../../../python/value.ts";
import { Frame } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { deeper, spend } from "../limits.ts";
import { asksFor, mentionsIn, type StatementOf, type Target } from "../syntax/tree.ts";
import { Loop } from "../values/loop.ts";
import { iterate, Lazy } from "../values/sequences.ts";
import { compileExpression } from "./expressions.ts";
import type { Scope } from "./scope.ts";
import { type Evaluate, type Execute, type Site, within, write } from "./site.ts";
import { compileTarget } from "./targets.ts";

/** Python refuses twenty blocks within each other, and an include takes two. */
const LOOPS_MAX = 16;

type For = StatementOf<"for">;
type Recurse = (items: Value) => string;

export function compileLoop(node: For, site: Site): Execute {
  if (site.loops === LOOPS_MAX) unsupported(`nesting loops over ${LOOPS_MAX} deep`);
  const over = compileExpression(node.over, site);
  const select = compileSelection(node, site);
  if (!node.recursive) {
    const run = compileRounds(node, site, site.scope.inner(), site.scope.inner());
    return (frame) => run(frame, select(frame, over(frame)), 0);
  }

  const scope = site.scope.callable();
  const run = compileRounds(node, { ...site, loops: 0, isCaptured: true }, scope, scope.beside());
  const level = (outer: Frame, items: Value, depth: number): string =>
    deeper(() => {
      const frame = new Frame(scope.layout.size, outer.context, outer);
      run(frame, select(outer, items), depth, (inner) => level(outer, inner, depth + 1));
      return frame.output;
    });
  return (frame) => write(frame, level(frame, over(frame), 0));
}

function compileRounds(node: For, site: Site, scope: Scope, elseScope: Scope) {
  if (mentionsIn(node).some(({ kind, name }) => kind === "store" && name === "loop"))
    fail("'loop' cannot be set in a loop");
  const loopSlot = node.recursive || asksFor(mentionsIn(node.body), "loop") ? scope.declare("loop") : undefined;
  scope.declareAll(node.target);
  const inner = within(site, scope.note(node.body), { loops: site.loops + 1 });
  const assign = compileTarget(node.target, inner);
  const [enter, round, leave] = [scope.entry(), site.block(node.body, inner), scope.exit()];
  const otherwise = site.block(node.otherwise, within(site, elseScope.note(node.otherwise)));
  const [enterElse, leaveElse] = [elseScope.entry(), elseScope.exit()];

  return (frame: Frame, items: Value, depth: number, recurse?: Recurse): ReturnType<Execute> => {
    const loop = new Loop(items, depth, recurse);
    // To Jinja, a round counts only if it reaches its end.
    let hasRun = false;
    for (let item = loop.advance(); item !== undefined; item = loop.advance()) {
      spend(1);
      assign(frame, item);
      if (loopSlot !== undefined) frame.slots[loopSlot] = loop;
      enter(frame);
      const jump = round(frame);
      if (jump === "break") break;
      hasRun ||= !jump;
    }
    leave(frame);
    if (hasRun) return;
    enterElse(frame);
    return otherwise(frame) ?? leaveElse(frame);
  };
}

/** The `if` of a loop, which judges each item only when it is wanted. */
function compileSelection({ target, test }: For, site: Site): (frame: Frame, items: Value) => Value {
  if (!test) return (_frame, items) => items;
  const scope = site.scope.callable();
  scope.declareAll(target);
  scope.noteReads(test);
  const inner = within(site, scope);
  const [enter, assign, holds] = [scope.entry(), compileTarget(target, inner), compileExpression(test, inner)];
  const repacked = compileRepacking(target, scope);

  function* selected(frame: Frame, items: Value): Generator<Value> {
    enter(frame);
    for (const item of iterate(items)) {
      spend(1);
      assign(frame, item);
      if (isTruthy(holds(frame))) yield repacked(frame);
    }
  }
  return (outer, items) => new Lazy(selected(new Frame(scope.layout.size, outer.context, outer), items));
}

function compileRepacking(target: Target, scope: Scope): Evaluate {
  if (target.kind !== "unpack") return scope.reader(target.name) as Evaluate;
  const parts = target.targets.map((part) => compileRepacking(part, scope));
  return (frame) => tuple(parts.map((part) => part(frame)));
}
