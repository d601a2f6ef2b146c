/** One upstream's share of the store, as its senders see it. It outlives their connections. */
import { z } from "zod";

import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { LANES, type Lane, type OutboxItem, type PageLimits, type Store } from "../../store/store.ts";
import { expand } from "../../wire/compact.ts";

const RETRY_SET_ASIDE_MS = 300_000;

/** What must be remembered of a page that is in flight. */
export interface Sent {
  through: number;
  /** Whether it held something that had been refused before. */
  retry: boolean;
}

/** What the master has acknowledged, and the store has not recorded. */
export const Unsettled = z.array(z.object({ lane: z.enum(LANES), through: z.number(), aside: z.array(z.number()) }));
type Unsettled = z.infer<typeof Unsettled>;

export const summarize = (items: OutboxItem[]): Sent => ({
  through: items.at(-1)?.seq ?? 0,
  retry: items.some(({ refusals }) => refusals > 0),
});

export class Outbox {
  /** The store may lag behind this, which costs a resend only after a crash. */
  private readonly acknowledged = new Map<Lane, number>();
  private readonly unsettled = new Map<Lane, number[]>();
  private readonly settling: Pump;
  private retriesSucceed = false;

  constructor(
    private readonly context: Context,
    readonly store: Store,
    readonly name: string,
  ) {
    this.settling = context.life.pump("recording what a master has acknowledged", () =>
      this.settle().then(() => false),
    );
    context.life.drainUntil(() => this.settling.idle);
    context.life.every(RETRY_SET_ASIDE_MS, () => this.retrySetAside());
  }

  /** For a peer that takes no compact returns. The page ends where they have expanded to its limit. */
  async read(lane: Lane, limits: PageLimits, sent = 0): Promise<OutboxItem[]> {
    const page: OutboxItem[] = [];
    let bytes = 0;
    for (const item of await this.readAsStored(lane, limits, sent)) {
      if (bytes >= limits.bytes) break;
      item.body = expand(item.body);
      bytes += item.body.length;
      page.push(item);
    }
    return page;
  }

  /** What follows `sent`, or else what was last acknowledged. */
  async readAsStored(lane: Lane, limits: PageLimits, sent = 0): Promise<OutboxItem[]> {
    const after = Math.max(sent, this.acknowledged.get(lane) ?? 0);
    const items = await this.store.readOutbox(this.name, lane, after, limits);
    if (lane === "backlog" && items.length === 0 && this.retriesSucceed) this.retrySetAside();
    return items;
  }

  /** The `deferred` were not sent. They are set aside with the refused, until `recall`. */
  acknowledge(lane: Lane, { through, retry }: Sent, refused: number[], deferred: number[] = []): void {
    this.acknowledged.set(lane, through);
    this.unsettled.set(lane, [...(this.unsettled.get(lane) ?? []), ...refused, ...deferred]);
    this.retriesSucceed ||= retry && refused.length + deferred.length === 0;
    this.settling.wake();
    if (refused.length === 0) return;
    const message =
      lane === "returns" || lane === "backlog"
        ? "set aside returns that a master refuses"
        : "dropped events that a master refuses";
    this.context.warnings.add(message, { master: this.name }, refused.length);
  }

  save(): Unsettled {
    return Array.from(this.unsettled, ([lane, aside]) => ({ lane, through: this.acknowledged.get(lane) ?? 0, aside }));
  }

  restore(unsettled: Unsettled): void {
    for (const { lane, through, aside } of unsettled) this.acknowledge(lane, { through, retry: false }, [], aside);
  }

  /** Queues what was set aside. */
  async recall(): Promise<void> {
    await this.settle();
    await this.store.retrySetAside(this.name);
  }

  /** Ties the outbox to the Brine store that its name leads to. Names that lead to the same one get the same number. */
  async bind(storeId: string): Promise<number> {
    // Binding can put other items behind this name, to which the old positions would not apply.
    await this.settle();
    this.acknowledged.clear();
    return this.store.bindUpstream(this.name, storeId);
  }

  private async settle(): Promise<void> {
    const settleLane = async (lane: Lane): Promise<void> => {
      const refused = this.unsettled.get(lane);
      if (!refused) return;
      await this.store.settle(this.name, lane, this.acknowledged.get(lane) ?? 0, refused);
      if (this.unsettled.get(lane) === refused) this.unsettled.delete(lane);
    };
    await Promise.all(LANES.map(settleLane));
  }

  /** A failure is reported by the store, and the next try is minutes away. */
  private retrySetAside(): void {
    this.retriesSucceed = false;
    this.store.retrySetAside(this.name).catch(() => {});
  }
}
