/** One state's return, checked as it is read. */
import { isTruthy } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { Misfit } from "../style.ts";

export type ValueMap = Map<Value, Value>;

export const SEPARATOR = "_|-";

export function misfit(): never {
  throw new Misfit();
}

export const asMap = (value: Value | undefined): ValueMap => (value instanceof Map ? value : misfit());
export const asText = (value: Value | undefined): string => (typeof value === "string" ? value : misfit());

export class State {
  /** The module, the id, the name and the function. */
  readonly parts: string[];

  constructor(
    key: Value,
    readonly fields: ValueMap,
    /** How many states it stands for. */
    readonly count = 1,
  ) {
    this.parts = asText(key).split(SEPARATOR);
    if (this.parts.length < 4) misfit();
  }

  need(field: string): Value {
    const value = this.fields.get(field);
    return value === undefined ? misfit() : value;
  }

  /** True, False, or None for a state that would change something. */
  get result(): Value {
    return this.need("result");
  }

  get succeeded(): boolean {
    return isTruthy(this.result);
  }

  get runNumber(): number {
    const number = this.fields.get("__run_num__") ?? 0;
    return typeof number === "bigint" || typeof number === "number" ? Number(number) : misfit();
  }

  /** Older minions send text such as "1.5 ms". */
  get durationMs(): number {
    const duration = this.fields.has("duration") ? this.need("duration") : 0;
    if (typeof duration === "object") misfit();
    return Number(typeof duration === "string" ? duration.split(" ms")[0] : duration) || 0;
  }

  /** One to a line. */
  get warnings(): string | undefined {
    const warnings = this.fields.get("warnings");
    return warnings === undefined ? undefined : [warnings].flat().map(asText).join("\n");
  }
}
