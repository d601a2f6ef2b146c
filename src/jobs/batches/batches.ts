/** The batches of a master: those that it drives, and those that it remembers. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Bus } from "../../flow/bus.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import type { Store } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { rulesOf } from "../job.ts";
import { Batch, type BatchParts } from "./batch.ts";
import { Journal } from "./journal.ts";
import { announceStep } from "./reports.ts";
import { type BatchRecord, mayBeRunning, type Standing, type Step } from "./shapes.ts";

/** Those that run hold their members in memory. Callers with access rules leave half of the room to the others. */
const RUNNING = { count: 100, members: 1_000_000 };
/** Those that have ended hold them in the store. */
const KEPT = { count: 1000, members: 1_000_000, msMin: 600_000, msMax: 86_400_000 };
const FORGET_MS = 60_000;

export interface BatchesParts extends Omit<BatchParts, "journal" | "stepped" | "ended"> {
  store: Store;
  bus: Bus;
}

export interface BatchObserver {
  changed(batch: Batch): void;
  /** Is called again after a restart, unless it has resolved. */
  ended(batch: Batch): Promise<void>;
  forgotten(jid: string): Promise<void>;
}

type BatchSettings = Pick<MasterSettings, "syndic_wait" | "keep_jobs_seconds">;

export class Batches {
  readonly running = new Map<string, Batch>();
  readonly journal: Journal;
  private readonly ended = new Map<string, Standing>();
  private readonly starting = new Gate(1);

  constructor(
    private readonly context: Context,
    private readonly settings: BatchSettings,
    private readonly parts: BatchesParts,
    private readonly observer: BatchObserver,
  ) {
    const { life } = context;
    this.journal = new Journal(parts.store);
    const forgetting = life.pump("forgetting batches that have ended", () => this.forgetOld().then(() => false));
    life.every(FORGET_MS, () => forgetting.wake());
    life.whenStopping(() => {
      for (const batch of this.running.values()) batch.suspend();
    });
    life.drainUntil(() => this.running.values().every(({ idle }) => idle));
  }

  /** Takes up what the last run left. */
  async resume(): Promise<void> {
    for await (const record of this.journal.batches()) {
      if (record.final) this.ended.set(record.jid, record.final);
      else await this.drive(record, true);
    }
  }

  /** Those that will send more slices or wait for their last, in order of jid. */
  active(): Batch[] {
    const going = this.running.values().filter(({ window }) => window.haltedFor === undefined && !window.ended);
    return [...going].sort((a, b) => a.record.jid.localeCompare(b.record.jid));
  }

  has(jid: string): boolean {
    return this.running.has(jid) || this.ended.has(jid);
  }

  async find(jid: string): Promise<BatchRecord | undefined> {
    return this.running.get(jid)?.record ?? (this.ended.has(jid) ? this.journal.find(jid) : undefined);
  }

  /** `first` names the members. Calls `begun` just before the first slice, unless the batch is known already. */
  start(record: BatchRecord, first: Omit<Step, "at">, begun?: () => void): Promise<void> {
    return this.starting.run(async () => {
      if (this.has(record.jid)) return;
      this.checkRoom(record, first.members?.length ?? 0);
      // In this order, a batch that is described always has its members.
      await this.journal.write(record.jid, 1, { at: this.context.io.clock.steady(), ...first });
      await this.journal.describe(record);
      begun?.();
      await this.drive(record, false);
    });
  }

  private checkRoom({ load }: BatchRecord, joining: number): void {
    const share = rulesOf(new Fields(load, "a job")) ? 0.5 : 1;
    const members = this.running.values().reduce((sum, { window }) => sum + window.standing.total, joining);
    if (this.running.size < RUNNING.count * share && members <= RUNNING.members * share) return;
    const limit = `${RUNNING.count * share} batches and ${RUNNING.members * share} minions in them`;
    throw new PeerError(`the master drives at most ${limit}; see brine run batch.list_active`);
  }

  private async drive(record: BatchRecord, resumed: boolean): Promise<void> {
    const { context, settings, journal } = this;
    const heard = { stepped: this.stepped.bind(this), ended: this.retire.bind(this) };
    const batch = new Batch(context, settings, { ...this.parts, journal, ...heard }, record, resumed);
    await batch.recall();
    this.running.set(record.jid, batch);
    this.observer.changed(batch);
    if (!context.life.stopping) batch.drive();
  }

  private stepped(batch: Batch, step: Step): void {
    const { record, window } = batch;
    const doubted = step.absent?.filter(([, why]) => mayBeRunning(why)) ?? [];
    if (doubted.length > 0) {
      const details = { jid: record.jid, id: doubted[0]?.[0], in_doubt: window.inDoubt.size };
      this.context.warnings.add("a batch gave up minions that may still be running its job", details, doubted.length);
    }
    announceStep(this.parts.bus, record, window, step);
    this.observer.changed(batch);
  }

  private async retire(batch: Batch): Promise<void> {
    const { record } = batch;
    const final = batch.window.standing;
    await this.observer.ended(batch);
    // The arguments may hold secrets, which must not outlive the job.
    await this.journal.describe({ ...record, load: new Fields(record.load, "a job").rewrite(["arg"]), final });
    this.running.delete(record.jid);
    this.ended.set(record.jid, final);
  }

  private async forgetOld(): Promise<void> {
    const keptMs = Math.min(Math.max(this.settings.keep_jobs_seconds * 1000 || KEPT.msMax, KEPT.msMin), KEPT.msMax);
    const oldBefore = (this.context.io.clock.steady() - keptMs) / 1000;
    const newestFirst = [...this.ended].sort(([, a], [, b]) => b.last_progress - a.last_progress);
    let members = 0;
    for (const [newer, [jid, { last_progress, total }]] of newestFirst.entries()) {
      members += total;
      if (last_progress >= oldBefore && newer < KEPT.count && members <= KEPT.members) continue;
      await this.observer.forgotten(jid);
      await this.journal.forget(jid);
      this.ended.delete(jid);
    }
  }
}
