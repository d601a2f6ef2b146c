import { formatStamp, retag, type SaltEvent, spliceEvent } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import type { Packable } from "../wire/writer.ts";
import type { Quota } from "./budget.ts";
import type { Connection } from "./connection.ts";
import type { Context } from "./context.ts";
import { Feed, type FeedReader } from "./feed.ts";

const TRIMMED = pack("VALUE_TRIMMED");
/** A stamp, and the names of a job and a minion. */
const ADDED_BYTES_MAX = 1024;

/** What a process on the event socket is, as far as can be told. */
export interface Reading {
  /** The Salt that it has loaded, such as 3008. */
  release: number | undefined;
  /** Whether it is the `salt` command, and if so whether a flag has chosen how it prints. */
  command: "plain" | "formatted" | undefined;
}

export type Audience = (reader: Reading) => boolean;

export interface BusEvent {
  tag: string;
  /** For an event that only steers some of Salt's tools. No other reader gets it. */
  audience?: Audience | undefined;
  /** Where the packed data map starts in `frame`. A second view of the bytes would cost more than a small event. */
  dataAt: number;
  /** The event as Salt's event sockets carry it, without a length. */
  frame: Buffer;
}

export interface BusReader {
  /** Call when the connection has drained. */
  wake(): void;
  remove(): void;
}

/** A part of the daemon that hears plain events. Jobs and returns are followed in the store: see `JobFollower`. */
export interface BusListener {
  wants(tag: string): boolean;
  /**
   * Is called as the event is fired, so it must only queue it. An event from below a relay is heard once, with the tag
   * of its second copy, if either tag is wanted. `data` has its `_stamp`, and is trimmed as on the sockets.
   */
  heard(event: SaltEvent, secondTag: string | undefined): void;
}

/** The master's event bus. Jobs and returns have a lane of their own, so plain events never push them out. */
export class Bus {
  private readonly feed: Feed<BusEvent>;
  private readonly jobs: Quota;
  private readonly events: Quota;
  private readonly listeners = new Set<BusListener>();

  constructor(
    private readonly context: Pick<Context, "io" | "budget" | "warnings">,
    private readonly eventBytesMax: number,
  ) {
    this.jobs = context.budget.quotas["bus.jobs"];
    this.events = context.budget.quotas["bus.events"];
    this.feed = new Feed(context.io.clock, [this.jobs, this.events]);
  }

  get readerCount(): number {
    return this.feed.readerCount;
  }

  /** Whether a plain event would reach anyone. */
  get isHeard(): boolean {
    return this.readerCount + this.listeners.size > 0;
  }

  get flushed(): boolean {
    return this.feed.flushed;
  }

  /** `data` is a packed map. A copy under `secondTag` is made from the same bytes. */
  fire(tag: string, data: Buffer, secondTag?: string): void {
    if (!this.isHeard) return;
    let event: BusEvent | undefined;
    if (this.readerCount > 0) {
      event = this.build(tag, data);
      this.push(this.events, event);
      if (secondTag) this.push(this.events, { tag: secondTag, audience: undefined, ...retag(event, secondTag) });
    }
    for (const listener of this.listeners) {
      if (!listener.wants(tag) && !(secondTag && listener.wants(secondTag))) continue;
      event ??= this.build(tag, data);
      listener.heard({ tag, data: event.frame.subarray(event.dataAt) }, secondTag);
    }
  }

  listen(listener: BusListener): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** For jobs and their returns. `set` adds small fields, and `drop` names fields to leave out. */
  announce(
    tag: string,
    data: Buffer | Fields,
    set?: Record<string, Packable>,
    drop?: readonly string[],
    audience?: Audience,
  ): void {
    if (this.readerCount > 0) this.push(this.jobs, this.build(tag, data, set, drop, audience));
  }

  /** An event that says nothing, for a reader that must be sent some bytes. */
  filler(): BusEvent {
    return this.build("brine/filler", pack({}));
  }

  /** A reader that fell behind gets one event, `brine/events/dropped`, before the next that it can still have. */
  addReader(connection: Connection, encode: (event: BusEvent) => Buffer | undefined): BusReader {
    let dropped = { events: 0, job_events: 0 };
    const reader: FeedReader<BusEvent> = {
      connection,
      sharesBytes: false,
      encode: (event) => {
        const count = dropped.events + dropped.job_events;
        if (count === 0) return encode(event);
        const notice = this.build("brine/events/dropped", pack({ count, ...dropped }));
        dropped = { events: 0, job_events: 0 };
        return Buffer.concat([encode(notice), encode(event)].filter((bytes) => bytes !== undefined));
      },
      lost: (count, quota) => {
        dropped[quota === this.jobs ? "job_events" : "events"] += count;
        this.context.warnings.add("dropped events for readers that fell behind", { queue: quota.name }, count);
      },
    };
    this.feed.add(reader);
    return { wake: () => this.feed.wake(), remove: () => this.feed.remove(reader) };
  }

  private push(quota: Quota, event: BusEvent): void {
    this.feed.push(quota, event, event.frame.length);
  }

  private build(
    tag: string,
    given: Buffer | Fields,
    set?: Record<string, Packable>,
    drop: readonly string[] = [],
    audience?: Audience,
  ): BusEvent {
    const added = { ...set, _stamp: formatStamp(this.context.io.clock.now()) };
    const data = given instanceof Fields ? given : new Fields(given, "an event's data");
    const mayBeLarge = data.packed.length + ADDED_BYTES_MAX > this.eventBytesMax;
    const changes = mayBeLarge ? { ...trimmed(data, drop, added, this.eventBytesMax), ...added } : added;
    const { frame, dataAt } = spliceEvent(tag, data, drop, changes);
    return { tag, audience, frame, dataAt };
  }
}

/** Salt's `max_event_size`: replaces the largest fields until the rest fits. What is cut is never copied. */
function trimmed(data: Fields, drop: readonly string[], added: Record<string, Packable>, bytesMax: number) {
  const kept = [...data].filter(([key]) => !drop.includes(key) && !Object.hasOwn(added, key));
  const large = kept.filter(([, value]) => value.length > TRIMMED.length).sort(([, a], [, b]) => b.length - a.length);
  const least = data.rewrite(drop, { ...Object.fromEntries(large.map(([key]) => [key, TRIMMED])), ...added });
  let bytes = large.reduce((sum, [, value]) => sum + value.length - TRIMMED.length, least.length);
  const cut: [string, Buffer][] = [];
  for (const [key, value] of large) {
    if (bytes <= bytesMax) break;
    cut.push([key, TRIMMED]);
    bytes -= value.length - TRIMMED.length;
  }
  return Object.fromEntries(cut);
}
