/** Broadcasts each publish to the stock minions and syndics, once: nothing tells which of them it has reached. */
import type { MasterSettings } from "../config/settings.ts";
import type { Keys } from "../fleet/keys.ts";
import type { Relays } from "../fleet/relays.ts";
import { matchingKeys, targetOf } from "../fleet/targets.ts";
import type { Context } from "../flow/context.ts";
import { sleep } from "../io/timing.ts";
import type { Downlink } from "../link/down/downlink.ts";
import { isFullPage, type Publish, type Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack, packInteger } from "../wire/msgpack.ts";

const PAGE = { items: 100, bytes: 1024 * 1024 };
/** How far the broadcast is known to have come. It is written lazily, to stay out of the returns' way. */
const CURSOR = "broadcast";
const CURSOR_MS = 1000;
/** After a start, jobs wait for the minions to come back. A 3006 minion may take 11 s. */
const HOLD_MS_MAX = 12_000;
/** A job that is held leaves this long before its deadline at the latest. */
const HOLD_MARGIN_MS = 2500;
const HOLD_POLL_MS = 100;

export interface FanOutParts {
  store: Store;
  keys: Keys;
  relays: Relays;
  downlink: Downlink;
}

export class StockFanOut {
  private holdUntil: number;

  private constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "order_masters">,
    private readonly parts: FanOutParts,
    private sent: number,
  ) {
    const { io, life } = context;
    this.holdUntil = io.clock.steady() + HOLD_MS_MAX;
    const sending = life.pump("publishing to stock minions", () => this.sendPage());
    life.whenStopped(parts.store.watch("publishes", () => sending.wake()));

    let recorded = sent;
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

  /** What an earlier run left in the log is never sent, since it may have been. */
  static async start(context: Context, settings: MasterSettings, parts: FanOutParts): Promise<StockFanOut> {
    const { store } = parts;
    const last = await store.lastPublish();
    const cut = await store.publishesAfter((await store.cursor(CURSOR)) ?? 0, 0, PAGE);
    if (cut.length > 0) {
      const jids = cut.map(({ jid }) => jid);
      context.log.warn({ jids }, "delivery unknown: the last run ended as these jobs went to stock minions");
      await store.advance(CURSOR, last).catch(() => {});
    }
    return new StockFanOut(context, settings, parts, last);
  }

  private async sendPage(): Promise<boolean> {
    const page = await this.parts.store.publishesAfter(this.sent, 0, PAGE);
    if (page.length === 0) return false;
    if (this.holds(page)) {
      await sleep(this.context.io.clock, HOLD_POLL_MS);
      return true;
    }
    for (const publish of page) {
      if (!(await this.send(publish))) {
        this.context.warnings.add("jobs expired before they could go to stock minions", { jid: publish.jid });
      }
      this.sent = publish.seq;
    }
    return isFullPage(page, PAGE);
  }

  private holds(page: Publish[]): boolean {
    const { keys, downlink } = this.parts;
    if (downlink.subscribers.count + downlink.peers.count >= keys.count) this.holdUntil = 0;
    const until = Math.min(this.holdUntil, ...page.map(({ deadline }) => deadline - HOLD_MARGIN_MS));
    return this.context.io.clock.steady() < until && !this.context.life.stopping;
  }

  /** Says whether it was in time. */
  private async send({ seq, jid, load, deadline }: Publish): Promise<boolean> {
    const { keys, relays, downlink } = this.parts;
    if (downlink.subscribers.count === 0) return true;
    const job = new Fields(load, "a job");
    const forSyndics = this.settings.order_masters || relays.accepted("stock").length > 0;
    const target = forSyndics ? undefined : targetOf(job);
    if (target && matchingKeys(target, keys).next().done) return true;

    const secondsLeft = Math.ceil((deadline - this.context.io.clock.steady()) / 1000);
    const timing = forSyndics && { to: pack(secondsLeft), auth_list: pack([]) };
    const whole = job.rewrite([], { jid: pack(jid), serial: packInteger(seq), ...timing });
    return downlink.broadcast(whole, deadline, target?.matches);
  }
}
