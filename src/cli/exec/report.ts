/** Prints each minion's outcome, keeps the counts, and gives the exit status. It keeps no result that it has printed. */
import { describeAbsence, describeReason } from "../../jobs/absence.ts";
import { retcodeOf } from "../../jobs/batches/retcode.ts";
import type { Absence } from "../../link/forecast.ts";
import type { StoredReturn } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { NIL, pack } from "../../wire/msgpack.ts";
import { printable } from "../output/printable.ts";
import type { Layout } from "./layouts.ts";
import type { Terminal } from "./terminal.ts";

export const EXIT = { success: 0, failed: 1, unmatched: 2 };

const NAMED_MAX = 10;
const RULE = "-".repeat(43);

type Absences = Iterable<readonly [id: string, Absence]>;

export interface ReportStyle {
  layout: Layout;
  verbose: boolean;
  showJid: boolean;
  showAbsent: boolean;
  /** Where the summary goes, if there is to be one. */
  summary: ((text: string) => void) | undefined;
}

export function nameSome(ids: readonly string[]): string {
  const more = ids.length - NAMED_MAX;
  return ids.slice(0, NAMED_MAX).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export class Report {
  highestRetcode = 0;
  private returnedCount = 0;
  private readonly failed: string[] = [];
  private readonly absent: [id: string, text: string][] = [];
  private unreachableCount = 0;

  constructor(
    private readonly terminal: Terminal,
    private readonly style: ReportStyle,
  ) {}

  get failedCount(): number {
    return this.failed.length;
  }

  begin(jid: string): void {
    const heading = `Executing job with jid ${jid}`;
    if (this.style.verbose) this.terminal.line(`${heading}\n${"-".repeat(heading.length)}\n`);
    else if (this.style.showJid) this.terminal.line(`jid: ${jid}`);
  }

  addReturn({ minion, body }: StoredReturn): void {
    const result = new Fields(body, "a return");
    const retcode = retcodeOf(result);
    this.returnedCount++;
    this.highestRetcode = Math.max(this.highestRetcode, retcode);
    if (retcode !== 0) this.failed.push(minion);
    this.style.layout.add(minion, result.raw("return") ?? NIL, { failed: retcode !== 0, out: result.text("out") });
  }

  async addAbsences(minions: Absences, relays: Absences): Promise<void> {
    for (const [id, why] of this.style.showAbsent ? minions : []) {
      const text = describeAbsence(why);
      this.absent.push([id, text]);
      this.style.layout.add(id, pack(text), { failed: true, out: "no_return" });
      await this.terminal.drained();
    }
    for (const [id, why] of relays) {
      this.unreachableCount++;
      this.terminal.error(`ERROR: The relay ${id} did not answer, so its minions are missing. ${describeReason(why)}`);
    }
  }

  /** `jid` is undefined if nothing was sent. */
  conclude(jid: string | undefined): number {
    const { terminal, style } = this;
    style.layout.end();
    if (this.absent.length + this.unreachableCount + this.returnedCount === 0) {
      if (style.showAbsent) terminal.line("No minions matched the target.");
      else terminal.error("ERROR: No return received");
      return EXIT.unmatched;
    }
    for (const line of this.summary()) style.summary?.(line);
    if (this.failed.length > 0) terminal.error("ERROR: Minions returned with non-zero exit code");
    if (this.absent.length + this.unreachableCount === 0) return this.failed.length > 0 ? EXIT.failed : EXIT.success;
    if (jid) terminal.error(`Returns that come later can be read with: brine run jobs.lookup_jid ${jid}`);
    return EXIT.failed;
  }

  /** For a command that stops early: what it has, and those without an outcome, by reason. */
  abandon(pending: Absences): void {
    const { terminal } = this;
    this.style.layout.end();
    const groups = [...Map.groupBy(pending, ([, why]) => describeReason({ ...why, since: null }))];
    const count = groups.reduce((sum, [, group]) => sum + group.length, 0);
    if (count > 0) terminal.note(`no return yet from ${counted(count, "minion")}:`);
    for (const [reason, group] of groups.slice(0, NAMED_MAX)) {
      terminal.error(`  ${nameSome(group.map(([id]) => id).sort())}: ${reason}`);
    }
    if (groups.length > NAMED_MAX) terminal.error(`  and others, for ${groups.length - NAMED_MAX} more reasons`);
  }

  private summary(): string[] {
    const { returnedCount, absent, failed, style } = this;
    if (!style.summary) return [];
    const labelled = (label: string) => absent.filter(([, text]) => text.includes(label)).map(([id]) => id);
    const named = Object.entries({
      "not connected": labelled("[Not connected]"),
      "not responding": labelled("[No response]"),
      "with failures": failed,
    }).filter(([, ids]) => style.verbose && ids.length > 0);
    return [
      ...["", "", RULE, "Summary", RULE],
      `# of minions targeted: ${returnedCount + absent.length}`,
      `# of minions returned: ${returnedCount}`,
      `# of minions that did not return: ${absent.length}`,
      `# of minions with errors: ${failed.length}`,
      ...named.map(([what, ids]) => printable(`Minions ${what}: ${ids.join(" ")}`)),
      RULE,
    ];
  }
}
