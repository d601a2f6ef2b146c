/** The rules of one reading of the config, and which of them an event sets off. */
import type { ReactorRule } from "../../config/site/automation.ts";
import { compileGlob } from "../../wire/glob.ts";

const JOB_TAGS = "salt/job/";

export interface NamedRule extends ReactorRule {
  /** Its tag, and a number if an earlier rule has that tag too. Its place in the log is kept under this. */
  name: string;
  matches(tag: string): boolean;
}

export function named(rules: ReactorRule[]): NamedRule[] {
  return rules.map((rule, index) => {
    const twins = rules.slice(0, index).filter(({ tag }) => tag === rule.tag).length;
    return { ...rule, name: twins > 0 ? `${rule.tag} #${twins + 1}` : rule.tag, matches: compileGlob(rule.tag) };
  });
}

export function mayMatchJobs({ tag }: ReactorRule): boolean {
  const [start = "", wildcard] = tag.split(/[*?[]/, 2);
  return start.startsWith(JOB_TAGS) || (wildcard !== undefined && JOB_TAGS.startsWith(start));
}

/** As in Salt, a file that several of these rules name runs once: here, for the last of them. */
export function filesOf(rule: NamedRule, matching: NamedRule[]): string[] {
  const later = matching.slice(matching.indexOf(rule) + 1).flatMap(({ files }) => files);
  return rule.files.filter((file) => !later.includes(file));
}
