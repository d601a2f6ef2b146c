/** A rule's queue of plain events. It is in memory, and bounded. */
import { z } from "zod";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Context } from "../../flow/context.ts";
import { Fifo } from "../../flow/fifo.ts";
import type { Pump } from "../../flow/pump.ts";
import { Fields } from "../../wire/fields.ts";
import { Echoes } from "./echoes.ts";
import type { Lineage } from "./lineage.ts";
import type { Reactions } from "./reactions.ts";

export const Queued = z.object({ tag: z.string(), data: z.instanceof(Buffer), files: z.array(z.string()) });
export type Queued = z.infer<typeof Queued>;

/** What the queues of all rules share. A rule that holds less than its part of it is never refused. */
export interface Room {
  bytes: number;
  readonly bytesMax: number;
  readonly eventsEachMax: number;
  rules: number;
}

const sizeOf = ({ tag, data }: Queued): number => tag.length + data.length + ENTRY_BYTES;

/** Who sent what, but for the numbers in its tag, which a loop may count up. */
const senderOf = ({ tag, data }: Queued): string =>
  `${new Fields(data, "an event's data").text("id")?.slice(0, 255)} ${tag.replaceAll(/\d+/g, "").slice(0, 255)}`;

export class PlainLane {
  /** These count what is on trial too. */
  count = 0;
  private bytes = 0;
  private readonly queue = new Fifo<Queued>();
  private readonly echoes: Echoes<Queued>;
  private readonly pump: Pump;

  constructor(
    private readonly context: Context,
    private readonly name: string,
    private readonly reactions: Reactions,
    private readonly lineage: Lineage,
    private readonly room: Room,
  ) {
    this.pump = context.life.passingPump(`reacting to ${name}`, () => this.step());
    this.echoes = new Echoes(context.io.clock, lineage.limits.echoes, {
      pass: (event) => this.push(event),
      cut: (events) => {
        for (const event of events) this.tally(event, -1);
        if (events[0]) reactions.cut(events[0], "the event comes only when it has been reacted to", events.length);
      },
    });
  }

  get idle(): boolean {
    return this.pump.idle;
  }

  offer(event: Queued): void {
    const { room } = this;
    const hasBytes = room.bytes < room.bytesMax || this.bytes < room.bytesMax / room.rules;
    if (!hasBytes || this.count >= room.eventsEachMax) {
      this.drop("its queue is full; see reactor_worker_hwm", 1);
      return;
    }
    this.tally(event, 1);
    if (this.context.life.stopping || this.lineage.causeOf(event)) this.push(event);
    else this.echoes.offer(senderOf(event), event);
  }

  /** For a stop, which has no time for trials. */
  hurry(): void {
    this.echoes.releaseAll();
  }

  /** Takes out all that waits. */
  empty(): Queued[] {
    this.hurry();
    const left = Array.from({ length: this.queue.length }, () => this.queue.shift() as Queued);
    for (const event of left) this.tally(event, -1);
    return left;
  }

  stop(cause: string): void {
    this.pump.stop();
    this.drop(cause, this.empty().length);
  }

  private push(event: Queued): void {
    this.queue.push(event);
    this.pump.wake();
  }

  /** An event leaves the queue only as it is acted on, so a restart in place hands over all the others. */
  private async step(): Promise<boolean> {
    const { queue, reactions } = this;
    const event = queue.at(queue.first);
    if (!event || reactions.ended) return false;
    const decided = await reactions.decide(event, event.files);
    if (reactions.ended) return false;
    queue.shift();
    this.tally(event, -1);
    if (decided.length > 0) this.echoes.acted(senderOf(event));
    await reactions.act(event.tag, decided);
    return true;
  }

  private tally(event: Queued, sign: 1 | -1): void {
    this.count += sign;
    this.bytes += sign * sizeOf(event);
    this.room.bytes += sign * sizeOf(event);
  }

  private drop(cause: string, count: number): void {
    this.reactions.counts.dropped += count;
    if (count > 0)
      this.context.warnings.add("dropped events that a reactor rule had not seen", { rule: this.name, cause }, count);
  }
}
