/** Broadcasts each publish to the stock minions and syndics, once: nothing tells which of them it has reached. */
import { z } from "zod";
import type { Presence } from "../fleet/presence/presence.ts";
import type { Context } from "../flow/context.ts";
import { sleep } from "../io/timing.ts";
import type { Downlink } from "../link/down/downlink.ts";
import { isFullPage, type NewPublish, type Publish, type Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack, packInteger } from "../wire/msgpack.ts";
import { inSaltTerms, type Plan, planOf } from "./plan.ts";
import type { Publisher } from "./publisher.ts";

const PAGE = { items: 100, bytes: 1024 * 1024 };
/** How far the broadcast is known to have come. It is written lazily, to stay out of the returns' way. */
const CURSOR = "broadcast";
const CURSOR_MS = 1000;
/** After a start, a job waits for the minions to come back, but leaves this long before its deadline at the latest. */
const HOLD_MARGIN_MS = 2500;
const HOLD_POLL_MS = 100;

export interface FanOutParts {
  store: Store;
  presence: Presence;
  downlink: Downlink;
  publisher: Publisher;
}

export class StockFanOut {
  /** A serial must rise, and must be known before the commit: it is one more than the last publish's place in the log. */
  private nextSerial: number | undefined;

  private constructor(
    private readonly context: Context,
    private readonly parts: FanOutParts,
    private sent: number,
  ) {
    const { life } = context;
    const sending = life.pump("publishing to stock minions", () => this.sendPage());
    life.whenStopped(parts.store.watch("publishes", () => sending.wake()));
    parts.publisher.anticipate = (publish, plan) => sending.idle && this.anticipate(publish, plan);

    context.handover.keep(CURSOR, () => this.sent);
    if (context.handover.inherited) context.handover.whenClaimed(() => sending.wake());

    let recorded = context.handover.inherited ? 0 : sent;
    const recording = life.pump("recording what was published", async () => {
      const { sent } = this;
      if (sent > recorded) await parts.store.advance(CURSOR, sent);
      recorded = sent;
      return false;
    });
    life.every(CURSOR_MS, () => recording.wake());
    life.drainUntil(() => {
      if (recorded < this.sent && recording.idle) recording.wake();
      return sending.idle && recording.idle;
    });
  }

  /** What an earlier run left in the log is never sent, since it may have been. A restart in place knows. */
  static async start(context: Context, parts: FanOutParts): Promise<StockFanOut> {
    const { store } = parts;
    const last = await store.lastPublish();
    const sent = context.handover.kept(CURSOR, z.number());
    // The store may be a new one, if it was found damaged.
    if (sent !== undefined) return new StockFanOut(context, parts, Math.min(sent, last));
    const cut = await store.publishesAfter((await store.cursor(CURSOR)) ?? 0, 0, PAGE);
    if (cut.length > 0) {
      const jids = cut.map(({ jid }) => jid);
      context.log.warn({ jids }, "delivery unknown: the last run ended as these jobs went to stock minions");
      await store.advance(CURSOR, last).catch(() => {});
    }
    return new StockFanOut(context, parts, last);
  }

  private async sendPage(): Promise<boolean> {
    const page = await this.parts.store.publishesAfter(this.sent, 0, PAGE);
    if (page.length === 0) return false;
    // The next program goes on waiting for the minions.
    if (this.context.life.restarting && this.parts.presence.warming) return false;
    if (this.holds(page)) {
      await sleep(this.context.io.clock, HOLD_POLL_MS);
      return true;
    }
    for (const publish of page) {
      if (!(await this.send(publish))) {
        this.context.warnings.add("jobs expired before they could go to stock minions", { jid: publish.jid });
      }
      this.sent = publish.seq;
      this.nextSerial = publish.seq + 1;
    }
    return isFullPage(page, PAGE);
  }

  private holds(page: Publish[]): boolean {
    const until = Math.min(...page.map(({ deadline }) => deadline - HOLD_MARGIN_MS));
    return this.parts.presence.warming && this.context.io.clock.steady() < until && !this.context.life.stopping;
  }

  /** Says whether it was in time. */
  private async send(publish: Publish): Promise<boolean> {
    const plan = this.parts.downlink.subscribers.count > 0 && planOf(publish);
    if (!plan || !concernsStock(plan)) return true;
    const ids = plan.syndics ? undefined : new Set(plan.minions);
    const load = this.loadFor(publish, plan, this.nextSerial ?? publish.seq);
    const subscribedBy = plan.decidedAt ?? Number.POSITIVE_INFINITY;
    return this.parts.downlink.broadcast(load, publish.deadline, { ids, subscribedBy });
  }

  private anticipate(publish: NewPublish, plan: Plan): void {
    const { downlink } = this.parts;
    if (this.nextSerial === undefined || downlink.subscribers.count === 0 || !concernsStock(plan)) return;
    downlink.anticipate(this.loadFor(publish, plan, this.nextSerial));
  }

  private loadFor({ jid, load, deadline }: Pick<Publish, "jid" | "load" | "deadline">, plan: Plan, serial: number) {
    const secondsLeft = Math.ceil((deadline - this.context.io.clock.steady()) / 1000);
    // The master of a stock syndic checks the rules once more.
    const auth_list = new Fields(load, "a job").raw("auth_list") ?? pack([]);
    const hop = { jid, serial: packInteger(serial), ...(plan.syndics && { to: pack(secondsLeft), auth_list }) };
    return new Fields(inSaltTerms(load, plan.saltTarget), "a job").rewrite([], hop);
  }
}

const concernsStock = ({ minions, syndics }: Plan): boolean => minions.length > 0 || syndics;
