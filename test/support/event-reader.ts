import type { Socket } from "bun";
import { Unpackr } from "msgpackr";
import { until } from "./until.ts";

export interface SaltEvent {
  tag: string;
  data: Record<string, unknown>;
  /** When it was read, by `performance.now()`. */
  atMs: number;
}

// Decoded by the library alone, so that a mistake in Brine's own codecs cannot hide itself.
const unpackr = new Unpackr({ useRecords: false, int64AsType: "number" });

const TWO_ENTRY_MAP = 0x82;
const LENGTH_BYTES = 4;

/** Collects what a master publishes on `master_event_pub.ipc`, from the moment it connects. */
export class EventReader {
  readonly events: SaltEvent[] = [];
  /** Called for each event as it is read, for timing that polling would blur. */
  onEvent: ((event: SaltEvent) => void) | undefined;
  #socket: Socket | undefined;
  #unread: Buffer = Buffer.alloc(0);

  static async connect(path: string): Promise<EventReader> {
    const reader = new EventReader();
    reader.#socket = await Bun.connect({ unix: path, socket: { data: (_, chunk) => reader.#receive(chunk) } });
    reader.#socket.unref();
    return reader;
  }

  /** The events so far with exactly this tag, or with a tag that matches this pattern. */
  tagged(tag: string | RegExp): SaltEvent[] {
    return this.events.filter((event) => (typeof tag === "string" ? event.tag === tag : tag.test(event.tag)));
  }

  /** The first such event, whether it has come already or not. */
  waitFor(tag: string | RegExp, timeoutMs?: number): Promise<SaltEvent> {
    return until(`the event ${tag}`, () => this.tagged(tag)[0], timeoutMs);
  }

  close(): void {
    this.#socket?.end();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #receive(chunk: Buffer): void {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    for (let body = this.#nextBody(); body; body = this.#nextBody()) {
      const tagEnd = body.indexOf("\n\n");
      const tag = body.toString("utf8", 0, tagEnd);
      const event = { tag, data: unpackr.unpack(body.subarray(tagEnd + 2)), atMs: performance.now() };
      this.events.push(event);
      this.onEvent?.(event);
    }
  }

  #nextBody(): Buffer | undefined {
    // 3006 puts a length before each frame; later releases send the frame bare.
    const start = this.#unread[0] === TWO_ENTRY_MAP ? 0 : LENGTH_BYTES;
    if (this.#unread.length <= start) return undefined;
    let body: Buffer | undefined;
    try {
      unpackr.unpackMultiple(this.#unread.subarray(start), (frame, _, end = 0) => {
        body = Buffer.from(frame.body);
        this.#unread = this.#unread.subarray(start + end);
        return false;
      });
    } catch (error) {
      if (!(error as { incomplete?: boolean }).incomplete) throw error;
    }
    return body;
  }
}
