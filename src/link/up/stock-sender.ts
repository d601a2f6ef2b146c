/** Empties an outbox into a stock master, one request at a time: that is the pace it can take. */
import type { Lane, OutboxItem } from "../../store/store.ts";
import { type Fields, textOf } from "../../wire/fields.ts";
import { type Outbox, summarize } from "./outbox.ts";
import {
  eventsRequest,
  forecastsRequest,
  minimalRecord,
  returnRequest,
  syndicReturnRequest,
} from "./stock-requests.ts";

/** One worker handles a batch, so a larger one would only delay the reply. */
const PAGE = { items: 100, bytes: 1024 * 1024 };

export class StockSender {
  private backlogFirst = false;

  constructor(
    private readonly outbox: Outbox,
    /** Undefined for a minion, which speaks only for itself. */
    private readonly relay: string | undefined,
    private readonly ask: (load: Fields) => Promise<Buffer>,
  ) {}

  /** Says whether there was anything to send. Events go only when no return is waiting. */
  async sendNext(): Promise<boolean> {
    this.backlogFirst = !this.backlogFirst;
    const returns: Lane[] = this.backlogFirst ? ["backlog", "returns"] : ["returns", "backlog"];
    for (const lane of ["control", ...returns, "events"] as const) {
      const items = await this.outbox.read(lane, PAGE);
      if (items.length === 0) continue;
      if (lane === "control") await this.sendMessages(lane, items, forecastsRequest(items));
      else if (lane === "events") await this.sendEvents(items);
      else await this.sendReturns(lane, items);
      return true;
    }
    return false;
  }

  private sendEvents(items: OutboxItem[]): Promise<void> {
    const { count, load } = eventsRequest(items);
    return this.sendMessages("events", items.slice(0, count), load);
  }

  private async sendMessages(lane: Lane, items: OutboxItem[], load: Fields | undefined): Promise<void> {
    const taken = !load || (await this.isTaken(load));
    this.outbox.acknowledge(lane, summarize(items), taken ? [] : items.map(({ seq }) => seq));
  }

  /** The master abandons a batch at the first return that it cannot store, so they are then sent one by one. */
  private async sendReturns(lane: Lane, items: OutboxItem[]): Promise<void> {
    const page = summarize(items);
    const together = this.relay !== undefined && items.length > 1 && !page.retry;
    if (together && (await this.isTaken(syndicReturnRequest(this.relay, items)))) {
      return this.outbox.acknowledge(lane, page, []);
    }
    for (const item of items) {
      this.outbox.acknowledge(lane, summarize([item]), (await this.sendAlone(item)) ? [] : [item.seq]);
    }
  }

  private async sendAlone(item: OutboxItem): Promise<boolean> {
    if (this.relay === undefined) return this.isTaken(returnRequest(item));
    if (await this.isTaken(syndicReturnRequest(this.relay, [item]))) return true;
    if (item.load) return false;
    // The likeliest cause is that the master no longer has the job's record.
    const load = (await this.outbox.store.jobLoad(item.jid ?? "")) ?? minimalRecord(item);
    return this.isTaken(syndicReturnRequest(this.relay, [{ ...item, load }]));
  }

  /** A handler that has thrown answers with text. */
  private async isTaken(load: Fields): Promise<boolean> {
    return textOf(await this.ask(load)) === undefined;
  }
}
