import type { Pipe, PipeEvents } from "../src/io/io.ts";
import { network } from "../src/io/network.ts";
import { decodeEvent, type SaltEvent } from "../src/wire/events.ts";
import { Fields } from "../src/wire/fields.ts";
import { FrameDecoder } from "../src/wire/frames.ts";
import { Inbox } from "../src/wire/inbox.ts";

const EVENT_BYTES_MAX = 256 * 1024 * 1024;
/** Short, because what a restarted master announces before then is not seen. */
const RECONNECT_MS = 5;
const RETURN_TAG = /^salt\/job\/([^/]+)\/ret\/(.+)$/;

export interface SeenJob {
  /** The minions whose successful return was seen. */
  ids: Set<string>;
  /** When the last of them was read, by `performance.now()`. */
  lastAtMs: number;
  /** The packed size of the smallest result. */
  resultBytesMin: number;
}

/** Tallies the returns on a master's event socket. It keeps no event, so it can follow millions. */
export class BusWatch {
  returns = 0;
  /** Returns that had been seen before. */
  duplicates = 0;
  onOtherEvent: ((event: SaltEvent) => void) | undefined;
  private readonly jobs = new Map<string, SeenJob>();
  private readonly waits = new Map<string, () => void>();
  private pipe: Pipe | undefined;
  private closed = false;

  constructor(private readonly path: string) {}

  /** From then on it comes back by itself after the master has restarted, and the tally goes on. */
  async connect(): Promise<this> {
    await network.connect({ path: this.path }, (pipe) => this.attach(pipe));
    if (this.closed) this.close();
    return this;
  }

  job(jid: string): SeenJob {
    return this.jobs.getOrInsertComputed(jid, () => ({ ids: new Set(), lastAtMs: 0, resultBytesMin: Infinity }));
  }

  /** Whether `count` minions have returned within the time. */
  async answered(jid: string, count: number, timeoutMs: number): Promise<boolean> {
    const { ids } = this.job(jid);
    if (ids.size >= count) return true;
    const done = Promise.withResolvers<boolean>();
    const timer = setTimeout(() => done.resolve(false), timeoutMs);
    this.waits.set(jid, () => ids.size >= count && done.resolve(true));
    return done.promise.finally(() => {
      clearTimeout(timer);
      this.waits.delete(jid);
    });
  }

  forgetBefore(jid: string): void {
    for (const known of this.jobs.keys()) if (known < jid) this.jobs.delete(known);
  }

  close(): void {
    this.closed = true;
    this.pipe?.close();
  }

  private reconnect(): void {
    const attempt = () => this.closed || this.connect().catch(() => this.reconnect());
    setTimeout(attempt, RECONNECT_MS).unref();
  }

  private attach(pipe: Pipe): PipeEvents {
    this.pipe = pipe;
    const inbox = new Inbox();
    const decoder = new FrameDecoder(inbox, EVENT_BYTES_MAX);
    const data = (chunk: Buffer): void => {
      inbox.push(chunk);
      for (let frame = decoder.nextInEitherFraming(); frame; frame = decoder.nextInEitherFraming()) {
        this.note(decodeEvent(frame));
      }
    };
    return { data, drain() {}, closed: () => this.reconnect() };
  }

  private note(event: SaltEvent): void {
    const [, jid, id] = RETURN_TAG.exec(event.tag) ?? [];
    if (jid === undefined || id === undefined) {
      this.onOtherEvent?.(event);
      return;
    }
    const data = new Fields(event.data, "a return");
    if (!data.has("return") || data.value("success") !== true) return;
    const job = this.job(jid);
    if (job.ids.has(id)) {
      this.duplicates++;
      return;
    }
    job.ids.add(id);
    job.lastAtMs = performance.now();
    job.resultBytesMin = Math.min(job.resultBytesMin, data.needRaw("return").length);
    this.returns++;
    this.waits.get(jid)?.();
  }
}
