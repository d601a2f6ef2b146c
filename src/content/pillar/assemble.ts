/** Matches a minion against the top, and merges the files that it is given. */
import { str } from "../../python/repr.ts";
import type { Dict } from "../../python/value.ts";
import { unsupported } from "../jinja/failures.ts";
import { type Compilation, placed } from "./compilation.ts";
import { SlsFiles } from "./sls-files.ts";
import type { Assignment, Top } from "./top.ts";

export interface Assembly {
  pillarenv: string | null;
  /** These environments come first, in this order. */
  envOrder: readonly string[];
  includesOverride: boolean;
  matches(type: string, target: string): boolean;
}

/** Merges the files onto `start`, and adds to `errors`. */
export function assemble(compilation: Compilation, top: Top, assembly: Assembly, start: Dict, errors: string[]): Dict {
  const chosen = choose(compilation, top, assembly, errors);
  const first = assembly.envOrder.filter((saltenv) => chosen.has(saltenv));
  let pillar = start;
  for (const saltenv of [...first, ...chosen.keys().filter((each) => !first.includes(each))]) {
    const patterns = [...(chosen.get(saltenv) ?? [])];
    if (saltenv !== "base" && !compilation.roots.has(saltenv)) {
      errors.push(...patterns.map(() => `No matching pillar environment for environment '${saltenv}' found`));
    }
    const files = new SlsFiles(compilation, saltenv, { ...assembly, optional: top.optional.get(saltenv) });
    for (const sls of patterns.flatMap((pattern) => files.named(pattern))) {
      const rendered = files.render(sls);
      errors.push(...rendered.errors);
      if (rendered.state instanceof Map) pillar = compilation.merge(pillar, rendered.state);
    }
  }
  return pillar;
}

function choose(compilation: Compilation, top: Top, assembly: Assembly, errors: string[]): Map<string, Set<string>> {
  const chosen = new Map<string, Set<string>>();
  for (const [saltenv, assignments] of top.assignments) {
    if (assembly.pillarenv && saltenv !== assembly.pillarenv) continue;
    for (const assignment of assignments) {
      try {
        if (!placed(assignment.path, str(assignment.target), () => applies(assignment, assembly))) continue;
        const names = chosen.getOrInsert(saltenv, new Set());
        for (const name of assignment.names) names.add(name);
      } catch (error) {
        errors.push(compilation.failed("Matching the top file", error));
      }
    }
  }
  return chosen;
}

function applies({ type, target }: Assignment, assembly: Assembly): boolean {
  if (typeof target === "string") return assembly.matches(type, target);
  // Such as an id of digits without quotes.
  return type === "compound" || type === "glob" ? false : unsupported(`a ${type} target that is not text`);
}
