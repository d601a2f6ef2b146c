/** Takes over the batches that Salt 3008's command leaves to the master, and keeps what its runners read true. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import type { Pump } from "../../flow/pump.ts";
import { sleep } from "../../io/timing.ts";
import type { Batch } from "../../jobs/batches/batch.ts";
import { Batches, type BatchObserver } from "../../jobs/batches/batches.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Core } from "../core.ts";
import { adopt, isLeftToMaster } from "./adoption.ts";
import { StockFiles, stateOf } from "./stock-files.ts";

const REQUEST_TAG = /^salt\/batch\/(\w{1,128})\/(new|stop)$/;
/** An event can be missed, as across a restart, so the index is read too. */
const LOOK_MS = 10_000;
const WRITE_PAUSE_MS = 1000;
const ANNOUNCED_MAX = 1000;

export class StockBatches implements BatchObserver {
  readonly batches: Batches;
  private readonly files: StockFiles;
  private readonly announced = new Set<string>();
  private readonly stale = new Set<Batch>();
  private readonly turn = new Gate(1);
  private readonly syncing: Pump;

  private constructor(
    private readonly context: Context,
    settings: MasterSettings,
    private readonly core: Core,
  ) {
    const { io, life } = context;
    this.files = new StockFiles(io.files, settings);
    this.batches = new Batches(context, settings, core, this);
    this.syncing = life.pump("keeping Salt's batch files", async () => {
      await this.turn.run(() => this.sync());
      await sleep(io.clock, WRITE_PAUSE_MS, life.stopped);
      return false;
    });
    life.drainUntil(() => this.turn.idle);
  }

  static async open(context: Context, settings: MasterSettings, core: Core): Promise<StockBatches> {
    const stock = new StockBatches(context, settings, core);
    // Nothing is taken over until it is known which batches were taken over before.
    await stock.turn.run(() => stock.batches.resume());
    core.events.watchThisHost(({ tag }) => stock.heard(tag));
    context.life.every(LOOK_MS, () => stock.syncing.wake());
    stock.syncing.wake();
    return stock;
  }

  changed(batch: Batch): void {
    this.stale.add(batch);
    this.syncing.wake();
  }

  ended(batch: Batch): Promise<void> {
    this.stale.add(batch);
    return this.turn.run(() => this.sync());
  }

  forgotten(jid: string): Promise<void> {
    return this.files.remove(jid).catch((error) => this.warn("could not remove a batch's file", error, jid));
  }

  private heard(tag: string): void {
    const [, jid, request] = REQUEST_TAG.exec(tag) ?? [];
    if (jid === undefined) return;
    if (request === "stop") void this.stop(jid).catch((error) => this.warn("could not stop a batch", error, jid));
    else if (this.announced.size < ANNOUNCED_MAX) this.announced.add(jid);
    this.syncing.wake();
  }

  /** It may not have been taken over yet. */
  private async stop(jid: string): Promise<void> {
    if (!this.batches.has(jid)) await this.turn.run(() => this.takeOver(jid));
    await this.batches.running.get(jid)?.halt("stop");
  }

  /** Never fails: Brine's own batches do not depend on these files. */
  private async sync(): Promise<void> {
    const listed = await this.files
      .readIndex()
      .catch((error) => this.warn("could not read Salt's list of batches", error));
    const candidates = new Set([...(listed ?? []), ...this.announced]);
    this.announced.clear();
    const later: string[] = [];
    for (const jid of candidates) {
      await this.takeOver(jid).catch((error) => {
        later.push(jid);
        this.warn("could not take over a batch from the salt command, and will try again", error, jid);
      });
    }
    try {
      for (const batch of [...this.stale]) {
        this.stale.delete(batch);
        await this.files.writeState(batch.record.jid, stateOf(batch));
      }
      const going = [...this.batches.active().map(({ record }) => record.jid), ...later].sort();
      if (going.join() !== listed?.join()) await this.files.writeIndex(going);
    } catch (error) {
      this.warn("could not write the batch files that salt-run reads", error);
    }
  }

  private async takeOver(jid: string): Promise<void> {
    const state = this.batches.has(jid) ? undefined : await this.files.readState(jid);
    if (!state || !isLeftToMaster(state)) return;
    try {
      const { record, first } = adopt(jid, state, await this.core.store.jobLoad(jid));
      await this.batches.start(record, first);
    } catch (error) {
      if (!(error instanceof PeerError)) throw error;
      this.warn("halted a batch of the salt command, so its other minions will not run", error, jid);
      await this.files.replaceState(jid, state.rewrite([], { halted: pack(true), halted_reason: pack(error.message) }));
    }
  }

  private warn(message: string, error: unknown, jid?: string): undefined {
    this.context.warnings.add(message, { ...(jid && { jid }), cause: messageOf(error) });
  }
}
