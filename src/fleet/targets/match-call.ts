import type { Fields } from "../../wire/fields.ts";

/** A minion heeds a job's `delimiter` for these types only. */
export const DELIMITED_TYPES: ReadonlySet<string> = new Set(["grain", "grain_pcre", "pillar"]);

/** Those that have a function in Salt's `match` module. */
export const ASKABLE_TYPES = [...DELIMITED_TYPES, "glob", "list", "pcre", "pillar_pcre", "ipcidr", "compound"];

/** The call that asks a minion whether it matches a job's target, which must be in Salt's terms. */
export function matchCall(job: Fields): { fun: string; arg: unknown[] } | undefined {
  const type = job.text("tgt_type") ?? "glob";
  if (!ASKABLE_TYPES.includes(type)) return undefined;
  const delimiter = DELIMITED_TYPES.has(type) ? job.text("delimiter") : undefined;
  // By keyword, since a minion would take a plain argument such as `a=b:c` for one.
  const keywords = { __kwarg__: true, tgt: job.text("tgt") ?? job.value("tgt"), ...(delimiter && { delimiter }) };
  return { fun: `match.${type}`, arg: [keywords] };
}
