/** Every queue in memory has a name, a byte limit and a policy, and the limits add up to one budget. */
import { Fifo } from "./fifo.ts";
import { Turns } from "./turns.ts";

// biome-ignore format: a table
const QUEUES = {
  "connections":       { percent: 24, whenFull: "close the connection that holds the most" },
  "links":             { percent: 26, whenFull: "close the link that holds the most" },
  "requests":          { percent: 12, whenFull: "stop reading requests" },
  "content":           { percent: 5,  whenFull: "leave new requests for pillar and bridged files unanswered" },
  "questions":         { percent: 3,  whenFull: "fail new questions and answers" },
  "sign-ins":          { percent: 3,  whenFull: "leave new sign-ins unanswered" },
  "publishes":         { percent: 9,  whenFull: "close subscribers that fell behind" },
  "bus.jobs":          { percent: 7,  whenFull: "drop the oldest for readers that fell behind" },
  "bus.events":        { percent: 4,  whenFull: "drop the oldest for readers that fell behind" },
  "returners":         { percent: 2,  whenFull: "drop new plain events for that returner" },
  "uplink.jobs":       { percent: 2,  whenFull: "refuse new jobs from stock masters" },
  "uplink.events":     { percent: 3,  whenFull: "stop reading the event socket" },
} as const;

export type QueueName = keyof typeof QUEUES;

/** What an entry costs beyond its bytes: the objects around it. */
export const ENTRY_BYTES = 400;

const MESSAGE_BYTES_MAX = 64 * 1024 * 1024;
/** For a link's inbox after a full read of its socket, and the chunk that it is sending. */
const LINK_BUFFER_BYTES = 512 * 1024;
/** What "connections" can spare for that, and still fit a message. */
const LENT_PERCENT_MAX = 3;

export class Quota {
  bytes = 0;
  peakBytes = 0;
  private readonly waiting = new Fifo<() => void>();
  private waking = false;

  constructor(
    readonly name: QueueName,
    readonly bytesMax: number,
  ) {}

  get whenFull(): string {
    return QUEUES[this.name].whenFull;
  }

  /** Queues admit while they are not full, so one entry of any allowed size always fits. */
  get full(): boolean {
    return this.bytes > this.bytesMax;
  }

  take(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > this.peakBytes) this.peakBytes = this.bytes;
  }

  give(bytes: number): void {
    this.bytes -= bytes;
    if (this.waking) return;
    // One at a time: woken together, a thousand readers took the room of one, and all but that one had to pause again.
    this.waking = true;
    try {
      for (let left = this.waiting.length; left > 0 && !this.full; left--) this.waiting.shift()?.();
    } finally {
      this.waking = false;
    }
  }

  /** Counts `bytes` for as long as the work lasts. */
  async during<Result>(bytes: number, work: () => Result): Promise<Awaited<Result>> {
    this.take(bytes);
    try {
      return await work();
    } finally {
      this.give(bytes);
    }
  }

  /** Like `during`, once there is room. The room is taken in the very wake, or those woken next would have it. */
  async inTurn<Result>(bytes: number, work: () => Result): Promise<Awaited<Result>> {
    if (bytes === 0 || !this.full) return await this.during(bytes, work);
    return await new Promise((resolve) => this.whenRoom(() => resolve(this.during(bytes, work))));
  }

  whenRoom(wake: () => void): void {
    this.waiting.push(wake);
  }
}

export class Budget {
  readonly quotas: Record<QueueName, Quota>;
  /** Small enough that a message, with the slack of the buffer it grew in, fits the queues that it passes. */
  readonly messageBytesMax: number;
  /** For large messages in the "links" queue. With one order for both ways, two peers could wait for each other. */
  readonly turns: Record<"sending" | "receiving", Turns>;

  constructor(readonly bytesMax: number) {
    const share = (percent: number): number => Math.floor((bytesMax * percent) / 100);
    this.messageBytesMax = Math.min(MESSAGE_BYTES_MAX, Math.floor(bytesMax / 8));
    // A relay receives one large message while it sends another. In a small budget, that leaves links no buffers.
    const lacking = Math.max(0, 2 * this.messageBytesMax + LINK_BUFFER_BYTES - share(QUEUES.links.percent));
    const lent = Math.min(lacking, share(LENT_PERCENT_MAX));
    const moved: Record<string, number> = { links: lent, connections: -lent };
    const quotas = Object.entries(QUEUES).map(([name, { percent }]) => [
      name,
      new Quota(name as QueueName, share(percent) + (moved[name] ?? 0)),
    ]);
    this.quotas = Object.fromEntries(quotas);
    this.turns = { sending: new Turns(bytesMax / 16), receiving: new Turns(bytesMax / 16) };
  }
}
