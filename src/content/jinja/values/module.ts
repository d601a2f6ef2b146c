import type { Value } from "../../../python/value.ts";
import { HostObject } from "../objects.ts";

/** A template that has been imported. */
export class Module extends HostObject {
  constructor(
    readonly output: string,
    private readonly assigned: ReadonlyMap<string, Value>,
    private readonly exported: ReadonlySet<string>,
  ) {
    super("an imported template");
  }

  override get weight(): number {
    return this.output.length;
  }

  override attribute(name: string): Value | undefined {
    if (name.startsWith("_")) return super.attribute(name);
    return this.exported.has(name) ? this.assigned.get(name) : undefined;
  }

  override item(): undefined {
    return undefined;
  }

  override is(): boolean {
    return false;
  }

  override printed(): string {
    return this.output;
  }
}
