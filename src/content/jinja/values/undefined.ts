import type { Value } from "../../../python/value.ts";
import { fail } from "../failures.ts";
import { HostObject } from "../objects.ts";

let strict = true;

/** Whether what is found to be undefined during `work` is strict. */
export function withStrictness<Result>(isStrict: boolean, work: () => Result): Result {
  const before = strict;
  strict = isStrict;
  try {
    return work();
  } finally {
    strict = before;
  }
}

/** A strict one can only be passed on, tested and given a default. The other kind also counts as empty. */
export class Undefined extends HostObject {
  constructor(
    private readonly problem: string,
    private readonly isStrict = strict,
  ) {
    super("an undefined value");
  }

  fail(): never {
    return fail(this.problem);
  }

  private lenient<Result>(result: Result): Result {
    return this.isStrict ? this.fail() : result;
  }

  override attribute(): never {
    return this.fail();
  }

  override item(): never {
    return this.fail();
  }

  override call(): never {
    return this.fail();
  }

  override contains(): boolean {
    return this.lenient(false);
  }

  override iterate(): Value[] {
    return this.lenient([]);
  }

  override size(): number {
    return this.lenient(0);
  }

  override is(kind: string): boolean {
    if (kind === "iterable") return this.lenient(true);
    return kind === "callable" || (kind === "sequence" && !this.isStrict);
  }

  override spelled(): string {
    return "Undefined";
  }

  override printed(): string {
    return this.lenient("");
  }

  override isTruthy(): boolean {
    return this.lenient(false);
  }

  override equals(other: Value): boolean {
    return this.lenient(other instanceof Undefined && other.lenient(true));
  }
}
