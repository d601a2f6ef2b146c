/** Says what a person did wrong, where the parser would say which rule of its grammar was broken. */
import type { YAMLError } from "yaml";
import { invisibleProblem } from "./invisible.ts";

const BY_LOOKS: [RegExp, string][] = [
  [/^\s*```/, "a Markdown code fence is not YAML; delete this line"],
  [/^(<{7}|={7}|>{7})/, "a merge conflict was left in the file"],
  [/\{%|\{\{/, "Jinja is not rendered here"],
  [/^\s*[\w.-]+(:\S|\s*=)/, 'expected "setting: value", with a colon and then a space'],
];

const BY_CODE: Partial<Record<YAMLError["code"], string>> = {
  BLOCK_AS_IMPLICIT_KEY: "either the next line is indented too far, or this value has a colon and needs quotes",
  BAD_DQ_ESCAPE: "a backslash starts an escape inside double quotes; use single quotes",
  MULTIPLE_DOCS: "a second YAML document starts here; only one is allowed",
};

/** A well-known slip on a line that is already known to be wrong. */
export function slipOn(line: string): string | undefined {
  const invisible = invisibleProblem(line);
  return invisible ? `the line ${invisible}` : BY_LOOKS.find(([looks]) => looks.test(line))?.[1];
}

export function syntaxProblem({ code, message }: YAMLError, line: string): string {
  if (code === "TAB_AS_INDENT") return "a tab is used to indent; YAML allows only spaces";
  return slipOn(line) ?? BY_CODE[code] ?? `not valid YAML: ${message}`;
}

/** The top-level key that the last of `lines` starts or falls under. */
export function settingAround(lines: string[]): string | undefined {
  const opening = lines.findLast((line) => /^(?!-( |$))[^\s#\]}]/.test(line));
  return /^[\w.-]+(?=\s*[:=])/.exec(opening ?? "")?.[0];
}
