import type { Fields } from "../../wire/fields.ts";

/** A job of several functions has a code for each, and the highest counts. A signal's negative code counts as 1. */
export function retcodeOf(result: Fields): number {
  const each = result.fields("retcode");
  const codes = each ? [...each].map(([name]) => each.number(name)) : [result.number("retcode")];
  return codes.reduce((highest: number, code) => Math.max(highest, code ? Math.max(1, Math.trunc(code)) : 0), 0);
}
