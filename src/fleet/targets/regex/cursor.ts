import { TargetError } from "../errors.ts";

/** A place in a pattern that is being read. */
export class Cursor {
  at = 0;

  constructor(private readonly pattern: string) {}

  get ended(): boolean {
    return this.at >= this.pattern.length;
  }

  sees(text: string): boolean {
    return this.pattern.startsWith(text, this.at);
  }

  skip(text: string): boolean {
    const seen = this.sees(text);
    if (seen) this.at += text.length;
    return seen;
  }

  /** `sticky` must have the flag `y`. */
  take(sticky: RegExp): RegExpExecArray | undefined {
    sticky.lastIndex = this.at;
    const found = sticky.exec(this.pattern) ?? undefined;
    if (found) this.at = sticky.lastIndex;
    return found;
  }

  /** Empty at the end. */
  character(): string {
    return this.take(/./suy)?.[0] ?? "";
  }

  fail(problem: string, at: number): never {
    throw new TargetError(`${problem} at character ${at + 1} of the regular expression`);
  }
}
