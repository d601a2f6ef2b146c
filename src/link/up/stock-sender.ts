/** Empties an outbox into a stock master, one request at a time: that is the pace it can take. */
import type { Lane, OutboxItem } from "../../store/store.ts";
import type { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Outbox, summarize } from "./outbox.ts";
import {
  alike,
  eventsRequest,
  forecastsRequest,
  minimalRecord,
  returnRequest,
  syndicReturnRequest,
} from "./stock-requests.ts";

/** One worker handles a batch, so a larger one would only delay the reply. */
const PAGE = { items: 100, bytes: 1024 * 1024 };

/** Undefined if there is nothing in the items for a stock master. */
type Request = (items: OutboxItem[]) => Fields | undefined;

export class StockSender {
  private backlogFirst = false;

  constructor(
    private readonly outbox: Outbox,
    /** Undefined for a minion, which speaks only for itself. */
    private readonly relay: string | undefined,
    private readonly itemBytesMax: number,
    private readonly send: (load: Fields) => Promise<boolean>,
  ) {}

  /** Says whether there was anything to send. Events go only when no return is waiting. */
  async sendNext(): Promise<boolean> {
    this.backlogFirst = !this.backlogFirst;
    const returns: Lane[] = this.backlogFirst ? ["backlog", "returns"] : ["returns", "backlog"];
    for (const lane of ["control", ...returns, "events"] as const) {
      const items = await this.outbox.read(lane, PAGE);
      if (items.length === 0) continue;
      if (lane === "control") await this.sendPage(lane, items, forecastsRequest);
      else if (lane === "events") await this.sendPage(lane, alike(items), eventsRequest);
      else await this.sendReturns(lane, items);
      return true;
    }
    return false;
  }

  private sendReturns(lane: Lane, items: OutboxItem[]): Promise<void> {
    const { relay } = this;
    if (relay === undefined)
      return this.sendEach(lane, items, (item) => this.isTaken([item], () => returnRequest(item)));
    const request: Request = (returns) => syndicReturnRequest(relay, returns);
    return this.sendPage(lane, items, request, async (item) => {
      if (await this.isTaken([item], request)) return true;
      if (item.load) return false;
      // The likeliest cause is that the master no longer has the job's record.
      const load = (await this.outbox.store.jobLoad(item.jid ?? "")) ?? minimalRecord(item);
      return this.isTaken([{ ...item, load }], request);
    });
  }

  /** The master abandons a batch at the first item that it cannot take, so they are then sent one by one. */
  private async sendPage(
    lane: Lane,
    items: OutboxItem[],
    request: Request,
    sendAlone = (item: OutboxItem) => this.isTaken([item], request),
  ): Promise<void> {
    const page = summarize(items);
    if (items.length > 1 && !page.retry && (await this.isTaken(items, request)))
      this.outbox.acknowledge(lane, page, []);
    else await this.sendEach(lane, items, sendAlone);
  }

  private async sendEach(lane: Lane, items: OutboxItem[], send: (item: OutboxItem) => Promise<boolean>): Promise<void> {
    for (const item of items) this.outbox.acknowledge(lane, summarize([item]), (await send(item)) ? [] : [item.seq]);
  }

  /** What cannot be made into a request counts as refused, or it would be tried for ever. */
  private async isTaken(items: OutboxItem[], request: Request): Promise<boolean> {
    if (items.some(({ body }) => body.length > this.itemBytesMax)) return false;
    let load: Fields | undefined;
    try {
      load = request(items);
    } catch (error) {
      if (error instanceof PeerError) return false;
      throw error;
    }
    return !load || this.send(load);
  }
}
