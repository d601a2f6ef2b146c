/** Salt's `jinja_env` and `jinja_sls_env`, and the header with which a file sets its own. */
import { isTruthy } from "../../python/repr.ts";
import type { Dict, Value } from "../../python/value.ts";
import { TemplateError, unsupported } from "./failures.ts";
import { parseJson } from "./serialize.ts";

const DEFAULTS = {
  block_start_string: "{%",
  block_end_string: "%}",
  variable_start_string: "{{",
  variable_end_string: "}}",
  comment_start_string: "{#",
  comment_end_string: "#}",
  line_statement_prefix: "",
  line_comment_prefix: "",
  newline_sequence: "\n",
  trim_blocks: false,
  lstrip_blocks: false,
  keep_trailing_newline: false,
};

export type Syntax = Readonly<typeof DEFAULTS>;
export const DEFAULT_SYNTAX: Syntax = DEFAULTS;

function checked(name: keyof Syntax, value: Value): string | boolean {
  if (typeof DEFAULTS[name] === "boolean") return isTruthy(value);
  if (value === null && DEFAULTS[name] === "") return "";
  const fits = typeof value === "string" && (name === "newline_sequence" ? /^(\r\n?|\n)$/ : /^\S+$/).test(value);
  return fits ? value : unsupported(`this value of the Jinja option ${name}`);
}

/** Names that Jinja does not know are passed over, as in Salt. Keep the result: templates are cached by it. */
export function syntaxFrom(options: Dict, base: Syntax = DEFAULT_SYNTAX): Syntax {
  const known = [...options].flatMap(([key, value]) => {
    const name = typeof key === "string" ? key.toLowerCase() : unsupported("a Jinja option that is not text");
    if (/^(default_(filters|tests|namespace|policies)|__\w+__)$/.test(name)) unsupported(`the Jinja option ${name}`);
    return Object.hasOwn(DEFAULTS, name) ? [[name, checked(name as keyof Syntax, value)]] : [];
  });
  return known.length === 0 ? base : { ...base, ...Object.fromEntries(known) };
}

const HEADER = /^(#!(?!\/).*(?:\r\n?|\n))?#jinja2:(.*)(?:\r\n?|\n|$)/;

/** Takes a line such as `#jinja2: {"trim_blocks": true}` out of the source, where it comes first or after the `#!`. */
export function withHeader(source: string, base: Syntax): { source: string; syntax: Syntax } {
  const [header, shebang = "", json = ""] = HEADER.exec(source) ?? [];
  const options = header && jsonOrNothing(json);
  if (!(options instanceof Map)) return { source, syntax: base };
  return { source: shebang + source.slice(header?.length), syntax: syntaxFrom(options, base) };
}

/** Salt leaves a header that is not JSON in the text. Ansible's are not. */
function jsonOrNothing(text: string): Value | undefined {
  try {
    return parseJson(text);
  } catch (error) {
    if (error instanceof TemplateError) return undefined;
    throw error;
  }
}
