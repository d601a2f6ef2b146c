/** Assignment. */
import type { Value } from "../../../python/value.ts";
import type { Frame } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { Namespace } from "../globals.ts";
import type { Target } from "../syntax/tree.ts";
import { listOf } from "../values/sequences.ts";
import { compileName } from "./expressions.ts";
import type { Site } from "./site.ts";

export type Assign = (frame: Frame, value: Value) => void;

/** What is set at the top of a template goes into its context too, and others may import it unless it was imported. */
export function compileStore(name: string, { scope }: Site, isImport = false): Assign {
  const [slot, { isTop }] = [scope.slot(name), scope];
  const isExported = !isImport && !name.startsWith("_");
  return ({ slots, context }, value) => {
    slots[slot] = value;
    if (!isTop) return;
    context.assigned.set(name, value);
    if (isExported) context.exported.add(name);
    else context.exported.delete(name);
  };
}

export function compileTarget(target: Target, site: Site): Assign {
  if (target.kind === "store") return compileStore(target.name, site);
  if (target.kind === "member") {
    const read = compileName(target.namespace, site);
    return (frame, value) => {
      const namespace = read(frame);
      if (namespace instanceof Namespace) namespace.members.set(target.name, value);
      else unsupported(`setting an attribute of '${target.namespace}', which is no namespace,`);
    };
  }
  const parts = target.targets.map((part) => compileTarget(part, site));
  return (frame, value) => {
    const items = listOf(value);
    if (items.length !== parts.length) fail(`${items.length} values cannot be unpacked into ${parts.length} names`);
    for (const [index, assign] of parts.entries()) assign(frame, items[index] as Value);
  };
}
