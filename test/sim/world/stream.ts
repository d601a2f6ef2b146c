import type { Host } from "./host.ts";
import type { Routes } from "./routes.ts";
import type { Scheduler, Task } from "./scheduler.ts";

/** Linux's retransmission timer. */
const RETRY_MS = { first: 200, max: 120_000, total: 925_000 };

/** A number hands back that much room in the buffer. */
export type Packet = Buffer | number | "close" | "reset";

/** One direction of a connection. It carries packets in order, and outlives the process that sent them. */
export class Stream {
  /** Nothing gets through any more, whatever the route. */
  severed = false;
  private queue: { packet: Packet; dueMs: number }[] = [];
  private timer: Task | undefined;
  private retryMs = RETRY_MS.first;
  private retriedMs = 0;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly routes: Routes,
    private readonly from: Host,
    private readonly to: Host,
    private readonly latencyMs: () => number,
    private readonly deliver: (packets: Packet[]) => void,
  ) {}

  get carriesBytes(): boolean {
    return this.queue.some(({ packet }) => typeof packet === "object");
  }

  send(packet: Packet): void {
    const dueMs = this.scheduler.nowMs + this.latencyMs();
    this.queue.push({ packet, dueMs });
    this.timer ??= this.scheduler.at(dueMs, () => this.arrive());
  }

  /** Loses what has not yet arrived. */
  clear(): void {
    if (this.timer) this.timer.run = undefined;
    this.timer = undefined;
    this.queue = [];
  }

  private arrive(): void {
    const { scheduler, queue } = this;
    const fate = this.severed ? "vanish" : this.routes.fate(this.from, this.to);
    if (fate === "wait") this.waitForRoute();
    else if (fate === "vanish") this.sendAgain();
    else {
      this.retryMs = RETRY_MS.first;
      this.retriedMs = 0;
      const early = queue.findIndex(({ dueMs }) => dueMs > scheduler.nowMs);
      const arrived = queue.splice(0, early < 0 ? queue.length : early);
      this.timer = queue[0] && scheduler.at(queue[0].dueMs, () => this.arrive());
      this.deliver(arrived.map(({ packet }) => packet));
    }
  }

  private waitForRoute(): void {
    const { timer } = this;
    this.routes.whenChanged(this.from, this.to, () => {
      if (this.timer === timer) this.timer = this.scheduler.after(this.latencyMs(), () => this.arrive());
    });
  }

  private sendAgain(): void {
    // A reset is sent only once.
    if (this.queue.at(-1)?.packet === "reset" || this.retriedMs > RETRY_MS.total) {
      this.clear();
      return;
    }
    this.timer = this.scheduler.after(this.retryMs, () => this.arrive());
    this.retriedMs += this.retryMs;
    this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.max);
  }
}

/** How long a sender goes unanswered before it gives the connection up. */
export const UNANSWERED_MS_MAX = RETRY_MS.total;
