import type { Value } from "../../../python/value.ts";
import { Context, type Frame, type Loaded } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { spend } from "../limits.ts";
import type { StatementOf } from "../syntax/tree.ts";
import { asText } from "../values/kinds.ts";
import { Module } from "../values/module.ts";
import { Undefined } from "../values/undefined.ts";
import { compileExpression } from "./expressions.ts";
import { type Execute, type Site, write } from "./site.ts";
import { compileStore } from "./targets.ts";

function run({ program }: Loaded, context: Context): Module {
  return new Module(program(context), context.assigned, context.exported);
}

function compileRun(withContext: boolean, { scope }: Site): (loaded: Loaded, frame: Frame) => Module {
  if (!withContext) {
    return (loaded, { context: { environment } }) => {
      loaded.module ??= run(loaded, new Context(environment, environment.globals));
      return loaded.module;
    };
  }
  const locals = scope.locals();
  return (loaded, frame) => {
    const { environment, given, assigned } = frame.context;
    const variables = new Map(given);
    for (const [name, value] of assigned) variables.set(name, value);
    for (const [name, read] of locals) {
      const value = read(frame);
      if (value !== undefined) variables.set(name, value);
    }
    spend(variables.size);
    return run(loaded, new Context(environment, variables));
  };
}

const notFound = (paths: Value[]): never => fail(`the template '${paths.map(asText).join("' or '")}' is not found`);

export function compileInclude(node: StatementOf<"include">, site: Site): Execute {
  // Jinja sends its output to the wrong place.
  if (!node.withContext && site.isCaptured) unsupported("an include without context in a macro or a block");
  const [path, render] = [compileExpression(node.path, site), compileRun(node.withContext, site)];
  return (frame) => {
    const named = path(frame);
    const choices = Array.isArray(named) ? named : [named];
    for (const choice of choices) {
      const loaded = frame.context.environment.load(asText(choice));
      if (loaded) return write(frame, render(loaded, frame).output);
    }
    if (!node.ignoreMissing) notFound(choices);
  };
}

export function compileImport(node: StatementOf<"import" | "from">, site: Site): Execute {
  const [path, render] = [compileExpression(node.path, site), compileRun(node.withContext, site)];
  const imported = (frame: Frame): Module => {
    const name = asText(path(frame));
    return render(frame.context.environment.load(name) ?? notFound([name]), frame);
  };
  if (node.kind === "import") {
    const assign = compileStore(node.name, site, true);
    return (frame) => assign(frame, imported(frame));
  }
  const names = node.names.map(([name, alias]) => ({ name, assign: compileStore(alias, site, true) }));
  return (frame) => {
    const module = imported(frame);
    for (const { name, assign } of names) {
      const value = module.attribute(name);
      assign(frame, value === undefined ? new Undefined(`the imported template does not set '${name}'`) : value);
    }
  };
}
