/** Reaction files whose effects a test can count. */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { statusOf } from "./control.ts";
import type { MasterHost } from "./master-host.ts";
import { scratchFolder, writeFiles } from "./scratch.ts";
import { until } from "./until.ts";

export type RuleStatus = Record<"fired" | "failed" | "dropped" | "loops" | "queued", number>;

export class Reactions {
  readonly folder = scratchFolder();

  /** Gives its path. */
  file(name: string, text: string): string {
    writeFiles(this.folder, { [name]: text });
    return join(this.folder, name);
  }

  /** A reaction that has a minion add `line`, which may hold Jinja, to a log. */
  noting(log: string, line: string, minion = "web"): string {
    const command = `echo ${line} >> ${join(this.folder, `${log}.log`)}`;
    return `note_${log}:\n  local.cmd.run:\n    - tgt: ${minion}\n    - timeout: 300\n    - arg:\n      - ${command}\n`;
  }

  lines(log: string): string[] {
    const path = join(this.folder, `${log}.log`);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  }

  /** Sorted, since a minion runs its jobs side by side. */
  async untilLines(log: string, count: number): Promise<string[]> {
    await until(`${count} lines in ${log}`, () => this.lines(log).length >= count);
    return this.lines(log).sort();
  }
}

export async function ruleStatus(master: MasterHost, rule: string): Promise<RuleStatus | undefined> {
  return ((await statusOf(master)) as { reactor?: Record<string, RuleStatus> }).reactor?.[rule];
}

export function untilRule(
  master: MasterHost,
  rule: string,
  holds: (status: RuleStatus) => boolean,
): Promise<RuleStatus> {
  return until(`the rule ${rule} to have ${holds}`, async () => {
    const status = await ruleStatus(master, rule);
    return status && holds(status) && status;
  });
}
