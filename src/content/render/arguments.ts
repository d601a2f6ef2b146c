import type { Dict, Value } from "../../python/value.ts";
import { unsupported } from "../jinja/failures.ts";

export const asText = (value: Value, what: string): string =>
  typeof value === "string" ? value : unsupported(`${what} that is not text`);

export const asDict = (value: Value, what: string): Dict =>
  value instanceof Map ? value : unsupported(`${what} that is not a dict`);

/** `??` would also replace None. */
export const orElse = (found: Value | undefined, fallback: Value): Value => (found === undefined ? fallback : found);
