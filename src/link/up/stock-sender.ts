/** Empties an outbox into a stock master, one request at a time: that is the pace it can take. */
import { type Lane, mayBeFull, type OutboxItem } from "../../store/store.ts";
import type { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Errand } from "./errand.ts";
import { type Outbox, summarize } from "./outbox.ts";
import type { Remark, Spokesman } from "./spokesman.ts";
import {
  alike,
  eventsRequest,
  forecastsRequest,
  minimalRecord,
  remarksRequest,
  returnRequest,
  syndicReturnRequest,
} from "./stock-requests.ts";

/** One worker handles a batch, so a larger one would only delay the reply. */
const PAGE = { items: 100, bytes: 1024 * 1024 };

/** Undefined if there is nothing in the items for a stock master. */
type Request = (items: OutboxItem[]) => Fields | undefined;

export class StockSender {
  private backlogFirst = false;
  /** The spokesman's mark from before each lane was last read to its end. */
  private readonly emptied = { returns: 0, backlog: 0 };
  /** Those whose next page the master refused when the last program sent it. */
  private readonly refused = new Set<Lane>();

  constructor(
    private readonly outbox: Outbox,
    /** Undefined for a minion, which speaks only for itself. */
    private readonly relay: string | undefined,
    private readonly itemBytesMax: number,
    private readonly send: (load: Fields, errand: Errand) => Promise<boolean>,
    private readonly spokesman?: Spokesman,
  ) {}

  /** Says whether there was anything to send. Events go only when no return is waiting. */
  async sendNext(): Promise<boolean> {
    const { outbox, spokesman } = this;
    await this.sendRemarks();
    if (spokesman?.takeRecall()) await outbox.recall();
    const mark = spokesman?.mark() ?? 0;

    const forecasts = await outbox.read("control", PAGE);
    if (forecasts.length > 0) {
      const unfollowed: Request = (items) =>
        forecastsRequest(items.filter(({ jid }) => !spokesman?.follows(jid ?? "")));
      await this.sendPage("control", forecasts, unfollowed);
      return true;
    }
    this.backlogFirst = !this.backlogFirst;
    for (const lane of this.backlogFirst ? (["backlog", "returns"] as const) : (["returns", "backlog"] as const)) {
      const returns = await outbox.read(lane, PAGE);
      if (returns.length > 0) await this.sendReturns(lane, returns);
      if (!mayBeFull(returns, PAGE)) this.emptied[lane] = mark;
      spokesman?.delivered(Math.min(this.emptied.returns, this.emptied.backlog));
      if (returns.length > 0) return true;
    }
    const events = await outbox.read("events", PAGE);
    if (events.length > 0) await this.sendPage("events", alike(events), eventsRequest);
    return events.length > 0;
  }

  /** Acts on the reply to what the last program sent. */
  conclude(errand: Errand, taken: boolean): void {
    if ("remarks" in errand) this.spokesman?.spoken(errand.remarks);
    else if (taken) this.outbox.acknowledge(errand.lane, errand, []);
    else this.refused.add(errand.lane);
  }

  /** One that the master refuses is dropped, since a remark only shortens or lengthens a wait. */
  private async sendRemarks(): Promise<void> {
    const send = (remarks: Remark[]) => this.send(remarksRequest(remarks), { remarks: remarks.length });
    while (await this.spokesman?.speak(send));
  }

  private async sendReturns(lane: Lane, items: OutboxItem[]): Promise<void> {
    const { relay, spokesman } = this;
    if (relay === undefined)
      return this.sendEach(lane, items, (item) => this.isTaken(lane, [item], () => returnRequest(item)));
    await spokesman?.announced(new Set(items.map(({ jid }) => jid ?? "")));
    await this.sendRemarks();

    const request: Request = (returns) => syndicReturnRequest(relay, returns);
    const sendAlone = async (item: OutboxItem): Promise<boolean> => {
      if (await this.isTaken(lane, [item], request)) return true;
      if (item.load) return false;
      // The likeliest cause is that the master no longer has the job's record.
      const load = (await this.outbox.store.jobLoad(item.jid ?? "")) ?? minimalRecord(item);
      return this.isTaken(lane, [{ ...item, load }], request);
    };
    let from = 0;
    for (const [at, item] of items.entries()) {
      if (!spokesman?.defers(item.jid ?? "", item.minion ?? "")) continue;
      await this.sendPage(lane, items.slice(from, at), request, sendAlone);
      this.outbox.acknowledge(lane, summarize([item]), [], [item.seq]);
      from = at + 1;
    }
    await this.sendPage(lane, items.slice(from), request, sendAlone);
  }

  /** The master abandons a batch at the first item that it cannot take, so they are then sent one by one. */
  private async sendPage(
    lane: Lane,
    items: OutboxItem[],
    request: Request,
    sendAlone = (item: OutboxItem) => this.isTaken(lane, [item], request),
  ): Promise<void> {
    const page = summarize(items);
    const doubtful = this.refused.delete(lane) || page.retry;
    if (items.length > 1 && !doubtful && (await this.isTaken(lane, items, request)))
      this.outbox.acknowledge(lane, page, []);
    else await this.sendEach(lane, items, sendAlone);
  }

  private async sendEach(lane: Lane, items: OutboxItem[], send: (item: OutboxItem) => Promise<boolean>): Promise<void> {
    for (const item of items) this.outbox.acknowledge(lane, summarize([item]), (await send(item)) ? [] : [item.seq]);
  }

  /** What cannot be made into a request counts as refused, or it would be tried for ever. */
  private async isTaken(lane: Lane, items: OutboxItem[], request: Request): Promise<boolean> {
    if (items.some(({ body }) => body.length > this.itemBytesMax)) return false;
    let load: Fields | undefined;
    try {
      load = request(items);
    } catch (error) {
      if (error instanceof PeerError) return false;
      throw error;
    }
    return !load || this.send(load, { lane, ...summarize(items) });
  }
}
