/** Reads a batch's journal, and fetches each return that it names. */
import { RETURNS, STEPS } from "../../control/batches/procedures.ts";
import { describeReason } from "../../jobs/absence.ts";
import { mayBeRunning, type Policy, type Step } from "../../jobs/batches/shapes.ts";
import { Window } from "../../jobs/batches/window.ts";
import type { Absence } from "../../link/forecast.ts";
import type { StoredReturn } from "../../store/store.ts";
import { counted, nameSome } from "./report.ts";
import type { Run } from "./run.ts";

const PRUNED: Absence = { reason: "It returned, but the master's store no longer holds the result" };

export class BatchFollower {
  readonly window: Window;
  /** Those whose returns were pruned before this command read them. */
  readonly unread: [string, Absence][] = [];
  /** At most a page, since the journal names returns in the order of the log. */
  private readonly fetched = new Map<string, StoredReturn>();
  private cursor = 0;
  private readonly halted = Promise.withResolvers<void>();

  constructor(
    private readonly run: Run,
    private readonly jid: string,
    policy: Policy,
    private readonly sliced: (slice: string[]) => void,
  ) {
    this.window = new Window(policy);
  }

  async follow(): Promise<void> {
    const { jid, run, window } = this;
    try {
      for (let after = 0; !window.ended; ) {
        for (const step of await run.caller.client.call(STEPS, { jid, after })) {
          await this.show(step);
          after++;
        }
      }
    } finally {
      this.halted.resolve();
    }
  }

  /** Resolves once `window` holds every slice that will ever go out. */
  untilHalted(): Promise<void> {
    return this.halted.promise;
  }

  private async show(step: Step): Promise<void> {
    const { terminal, report } = this.run;
    for (const minion of step.returned ?? []) {
      const result = await this.fetch(minion);
      if (result) report.addReturn(result);
      else this.unread.push([minion, PRUNED]);
    }
    this.window.apply(step);
    const doubted = (step.absent ?? []).filter(([, why]) => mayBeRunning(why));
    for (const [reason, group] of Map.groupBy(doubted, ([, why]) => describeReason({ ...why, since: null }))) {
      const beyond = `${counted(this.window.inDoubt.size, "minion")} may now be running beyond the batch's size.`;
      terminal.note(`gave up ${nameSome(group.map(([id]) => id))}. ${reason} ${beyond}`);
    }
    if (step.slice) this.sliced(step.slice);
    if (step.halted !== undefined) this.halted.resolve();
    await terminal.drained();
  }

  private async fetch(minion: string): Promise<StoredReturn | undefined> {
    const { jid, fetched } = this;
    for (let more = true; more && !fetched.has(minion); ) {
      const page = await this.run.caller.client.call(RETURNS, { jid, cursor: this.cursor });
      for (const each of page.returns) fetched.set(each.minion, each);
      this.cursor = page.cursor;
      more = page.more;
    }
    const found = fetched.get(minion);
    fetched.delete(minion);
    return found;
  }
}
