/** Jinja as Salt sets it up. */
import type { Value } from "../../python/value.ts";
import { placed } from "./compile/site.ts";
import { compileProgram } from "./compile/statements.ts";
import { Context, Environment, type Program } from "./environment.ts";
import { LimitExceeded } from "./failures.ts";
import { DEFAULT_LIMITS, withinLimits } from "./limits.ts";
import { DEFAULT_SYNTAX, type Syntax, withHeader } from "./options.ts";
import { tokenize } from "./syntax/lexer.ts";
import { statements } from "./syntax/statements.ts";
import { withStrictness } from "./values/undefined.ts";

/** Compiled on first use. It holds nothing of any render, so keep it for as long as its file is unchanged. */
export class Template {
  private readonly imported = new WeakMap<Syntax, Program>();
  private readonly rendered = new WeakMap<Syntax, { program: Program; syntax: Syntax }>();

  constructor(
    /** For failures. */
    readonly file: string,
    readonly source: string,
  ) {}

  asImport(syntax: Syntax): Program {
    return this.imported.getOrInsertComputed(syntax, () => this.compile(this.source, syntax, 1));
  }

  /** Only the file that is rendered can have a header, whose options then hold for its imports too. */
  asMain(base: Syntax): { program: Program; syntax: Syntax } {
    return this.rendered.getOrInsertComputed(base, () => {
      const { source, syntax } = withHeader(this.source, base);
      return { program: this.compile(source, syntax, source === this.source ? 1 : 2), syntax };
    });
  }

  private compile(source: string, syntax: Syntax, firstLine: number): Program {
    try {
      return compileProgram(statements(tokenize(source, syntax, firstLine)), this.file);
    } catch (error) {
      throw placed(error, this.file);
    }
  }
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
export function renderTemplate(template: Template, surroundings: Surroundings): string {
  const { variables, allowUndefined = false } = surroundings;
  try {
    const { program, syntax } = template.asMain(surroundings.syntax ?? DEFAULT_SYNTAX);
    const find = (path: string): Program | undefined => surroundings.load(path)?.asImport(syntax);
    const context = new Context(new Environment(variables, find, (text) => surroundings.parseYaml(text)), variables);
    const output = withinLimits(DEFAULT_LIMITS, () => withStrictness(!allowUndefined, () => program(context)));
    // Jinja drops the last newline, and Salt puts one back whatever the options.
    return template.source.endsWith("\n") ? `${output}\n` : output;
  } catch (error) {
    // The runtime's own stack ran out, as under a chain of a million generators.
    throw placed(error instanceof RangeError ? new LimitExceeded("it is nested too deep") : error, template.file);
  }
}
