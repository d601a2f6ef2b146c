/** What the parts of the compiler share. */
import type { Value } from "../../../python/value.ts";
import type { Frame } from "../environment.ts";
import { RenderFailure } from "../failures.ts";
import { checkSize, spendOnText } from "../limits.ts";
import type { Statement } from "../syntax/tree.ts";
import type { Scope } from "./scope.ts";

export type Evaluate = (frame: Frame) => Value;
// biome-ignore lint/suspicious/noConfusingVoidType: most statements have nothing to say
export type Execute = (frame: Frame) => void | "break" | "continue";

/** Where in a template the code that is being compiled stands. */
export interface Site {
  file: string;
  scope: Scope;
  /** Under an `if`, Jinja minds an unknown filter only once it is reached. */
  isConditional: boolean;
  /** Whether the output goes to a macro's result or a variable. */
  isCaptured: boolean;
  /** How many loops there are around it, within its macro. */
  loops: number;
  block(body: Statement[], site: Site): Execute;
}

export const within = (site: Site, scope: Scope, changes?: Partial<Site>): Site => ({
  ...site,
  scope,
  isConditional: false,
  ...changes,
});

export const placed = (error: unknown, file: string, line?: number): unknown =>
  error instanceof RenderFailure ? error.at(file, line) : error;

/** Gives a failure this line, unless it has a place already. */
export function located<Result>({ file }: Site, line: number, run: (frame: Frame) => Result): typeof run {
  return (frame) => {
    try {
      return run(frame);
    } catch (error) {
      throw placed(error, file, line);
    }
  };
}

export function write(frame: Frame, text: string): void {
  spendOnText(text.length);
  checkSize(frame.output.length + text.length);
  frame.output += text;
}
