import { tuple, type Value } from "../../../python/value.ts";
import { Frame } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { deeper } from "../limits.ts";
import { Callable, type Keywords } from "../objects.ts";
import { asksFor, type MacroDefinition, mentionsIn } from "../syntax/tree.ts";
import { Undefined } from "../values/undefined.ts";
import { compileExpression } from "./expressions.ts";
import { type Evaluate, type Site, within } from "./site.ts";

/** The result makes the macro, which sees the variables of the frame in which it is made. */
export function compileMacro(name: string, { parameters, defaults, body }: MacroDefinition, site: Site): Evaluate {
  const scope = site.scope.callable();
  const names = parameters.map((parameter) => parameter.name);
  const slots = names.map((parameter) => scope.declare(parameter));
  if (names.includes("caller")) unsupported("a parameter named 'caller'");
  scope.noteReads(defaults);
  scope.note(body);
  const mentions = mentionsIn(body);
  const [callerSlot, kwargsSlot, varargsSlot] = ["caller", "kwargs", "varargs"].map((special) =>
    asksFor(mentions, special) && !names.includes(special) ? scope.declare(special) : undefined,
  );

  const inner = within(site, scope, { loops: 0, isCaptured: true });
  const fallbacks = names.map((parameter, index): Evaluate => {
    const given = defaults[index - names.length + defaults.length];
    return given ? compileExpression(given, inner) : () => new Undefined(`${name} was not given '${parameter}'`);
  });
  const [enter, run] = [scope.entry(), site.block(body, inner)];

  function takeArguments({ slots: values }: Frame, args: Value[], keywords: Keywords): void {
    const left = new Map(keywords);
    for (const [index, parameter] of names.entries()) {
      values[slots[index] as number] = index < args.length ? args[index] : left.get(parameter);
      if (index >= args.length) left.delete(parameter);
    }
    if (callerSlot !== undefined) {
      values[callerSlot] = left.get("caller") ?? new Undefined(`${name} has no caller`);
      left.delete("caller");
    }
    if (kwargsSlot !== undefined) values[kwargsSlot] = left;
    else if (left.size > 0) fail(`${name} cannot take the argument '${left.keys().next().value}'`);
    if (varargsSlot !== undefined) values[varargsSlot] = tuple(args.slice(names.length));
    else if (args.length > names.length) fail(`${name} takes at most ${names.length} arguments`);
  }

  function invoke(outer: Frame, args: Value[], keywords: Keywords): string {
    const frame = new Frame(scope.layout.size, outer.context, outer);
    takeArguments(frame, args, keywords);
    enter(frame);
    for (const [index, slot] of slots.entries()) {
      if (frame.slots[slot] === undefined) frame.slots[slot] = fallbacks[index]?.(frame);
    }
    run(frame);
    return frame.output;
  }
  return (outer) => new Callable(name, (args, keywords) => deeper(() => invoke(outer, args, keywords)));
}
