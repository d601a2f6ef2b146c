/** Finds each acknowledged return in the top's store before it is pruned, and then lets its job be forgotten. */
import { storedReturns } from "../../test/support/control.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import { isAsSent } from "../audit.ts";
import type { BusWatch } from "../bus.ts";
import { sumOf } from "../figures.ts";
import type { Ledger } from "../swarm/ledger.ts";

export class Accountant {
  /** In the store, and as their minions sent them. */
  found = 0;
  private readonly open = new Map<string, { seenAtMs: number; found: Set<string> }>();

  constructor(
    private readonly top: MasterHost,
    private readonly bus: BusWatch,
    private readonly ledgers: Ledger[],
    private readonly keepMs: number,
  ) {}

  get acknowledged(): number {
    return sumOf(this.ledgers, ({ counts }) => counts.returnsAcknowledged);
  }

  /** Call it far more often than jobs age out. */
  async check(): Promise<void> {
    for (const jid of new Set(this.ledgers.flatMap(({ jids }) => jids))) await this.checkJob(jid);
    const isOld = (seenAtMs: number): boolean => performance.now() - seenAtMs >= 2 * this.keepMs;
    const old = this.open.entries().filter(([, { seenAtMs }]) => isOld(seenAtMs));
    const oldestKept =
      Array.from(old, ([jid]) => jid)
        .sort()
        .at(-1) ?? "";
    for (const each of [this.bus, ...this.ledgers]) each.forgetBefore(oldestKept);
    for (const jid of this.open.keys()) if (jid < oldestKept) this.open.delete(jid);
  }

  private async checkJob(jid: string): Promise<void> {
    const { found } = this.open.getOrInsertComputed(jid, () => ({ seenAtMs: performance.now(), found: new Set() }));
    const owed = this.ledgers.flatMap((ledger) => ledger.acknowledged(jid)).filter((id) => !found.has(id));
    const job = this.ledgers.map((ledger) => ledger.job(jid)).find(Boolean);
    if (!job || owed.length === 0) return;
    const stored = await storedReturns(this.top, jid);
    for (const id of owed.filter((each) => isAsSent(stored?.[each], job, each))) {
      found.add(id);
      this.found++;
    }
  }
}
