/** Why a render gave no result. Whoever throws one may leave out the place, which the template then fills in. */
export abstract class RenderFailure extends Error {
  constructor(
    readonly problem: string,
    public file?: string,
    public line?: number,
  ) {
    super();
  }

  override get message(): string {
    const place = this.line === undefined ? this.file : `${this.file}, line ${this.line}`;
    return this.file === undefined ? this.description : `${place}: ${this.description}`;
  }

  protected get description(): string {
    return this.problem;
  }

  /** The innermost place is kept. */
  at(file: string, line?: number): this {
    if (this.file === undefined) [this.file, this.line] = [file, this.line ?? line];
    return this;
  }
}

/** Salt may well render this, but Brine cannot be sure of giving the same. `problem` names the feature. */
export class Unsupported extends RenderFailure {
  protected override get description(): string {
    return `${this.problem} is not built in`;
  }
}

/** A mistake in the template, on which Salt fails too, though in other words. */
export class TemplateError extends RenderFailure {}

/** Too long, too deep or too large. This is never handed over to Salt. */
export class LimitExceeded extends RenderFailure {}

export function unsupported(feature: string): never {
  throw new Unsupported(feature);
}

export function fail(problem: string): never {
  throw new TemplateError(problem);
}
