/** Jinja as Salt sets it up. */
import type { Value } from "../../python/value.ts";
import { Unsupported } from "./failures.ts";
import type { Syntax } from "./options.ts";

/** Compiled on first use. It holds nothing of any render, so keep it for as long as its file is unchanged. */
export class Template {
  constructor(
    /** For failures. */
    readonly file: string,
    readonly source: string,
  ) {}
}

export interface Surroundings {
  /** `salt`, `grains`, `tpldir` and so on. The map is left alone, but a template may change the values in it. */
  variables: ReadonlyMap<string, Value>;
  /** Finds what a template imports or includes. A path that began with `./` or `../` has been resolved. */
  load(path: string): Template | undefined;
  /** Salt's `load_yaml`. The result must be the template's own to change. */
  parseYaml(text: string): Value;
  syntax?: Syntax;
  /** Salt's `allow_undefined`. */
  allowUndefined?: boolean;
}

/** Throws a `RenderFailure`. */
export function renderTemplate(template: Template, _surroundings: Surroundings): string {
  throw new Unsupported("Jinja", template.file, 1);
}
