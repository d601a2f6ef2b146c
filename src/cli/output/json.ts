import { jsonOf } from "../../python/json.ts";
import type { Value } from "../../python/value.ts";

/** JSON allows DEL and the C1 controls bare, but a terminal acts on them. */
const CONTROLS = /[\x7f-\x9f]/g;

/** A negative `indent` gives one line. */
export const renderJson = (value: Value, indent: number): string =>
  jsonOf(value, { indent: indent < 0 ? undefined : " ".repeat(indent), escaped: CONTROLS });
