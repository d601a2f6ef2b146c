import type { Pipe, PipeEvents } from "../io/io.ts";
import { Inbox } from "../wire/inbox.ts";

/** What gives a connection's bytes their meaning. A throw closes that connection. */
export interface Protocol {
  /** There may be something new in the inbox. */
  read(): void;
  /** Everything sent so far has left. */
  drained?(): void;
  closed?(reason: string): void;
  /** For a restart in place. With a state the connection is kept, and `closed` is not called. It may still send. */
  save?(): Saved | undefined;
}

export interface Saved {
  /** The name under which the next program claims the connection. */
  kind: string;
  /** Plain data. */
  state: unknown;
}

export interface Unsent {
  bytes: Uint8Array;
  /** Zero for bytes that many connections share. */
  counted: number;
}

export interface ConnectionOwner {
  held(change: number): void;
  failed(connection: Connection, error: unknown): void;
  released(connection: Connection): void;
}

export const PEER_CLOSED = "the peer closed the connection";

const FRUITLESS_RETRIES_MAX = 32;
const NO_PROTOCOL: Protocol = { read() {} };

/** A pipe with its unparsed and unsent bytes, all of them counted. */
export class Connection implements PipeEvents {
  readonly inbox = new Inbox();
  protocol: Protocol = NO_PROTOCOL;
  /** Set by a feed that it reads. Sends it all that the feed still has for it. */
  collectOwed: (() => void) | undefined;
  closeReason: string | undefined;
  /** All that is counted against the owner's quota. */
  heldBytes = 0;
  /** Checks in a row that found bytes waiting and no progress since the last. */
  private idleReads = 0;
  private idleWrites = 0;
  private fruitlessRetries = 0;
  private paused = false;
  private inboxBytes = 0;
  private readonly unsent: Unsent[] = [];

  constructor(
    public pipe: Pipe,
    public owner: ConnectionOwner,
  ) {}

  get open(): boolean {
    return this.closeReason === undefined;
  }

  get congested(): boolean {
    return this.unsent.length > 0;
  }

  /** Bytes that many connections share are counted where they are kept, not here. */
  send(bytes: Uint8Array, shared = false): void {
    if (!this.open) return;
    const written = this.congested ? 0 : this.pipe.write(bytes);
    if (written === bytes.length || !this.open) return;
    const counted = shared ? 0 : bytes.length;
    this.unsent.push({ bytes: written === 0 ? bytes : bytes.subarray(written), counted });
    this.hold(counted);
  }

  /** Counts memory that the protocol keeps for this connection. A negative amount gives it back. */
  hold(bytes: number): void {
    if (!this.open || bytes === 0) return;
    this.heldBytes += bytes;
    this.owner.held(bytes);
  }

  pause(): void {
    if (this.open && !this.paused) this.pipe.pause();
    this.paused = true;
  }

  resume(): void {
    if (!this.open || !this.paused) return;
    this.paused = false;
    this.pipe.resume();
    this.read();
  }

  /** Closes because of something that the owner should report. */
  fail(error: unknown): void {
    if (this.open) this.owner.failed(this, error);
  }

  close(reason: string): void {
    if (!this.open) return;
    this.closeReason = reason;
    this.unsent.length = 0;
    this.pipe.close();
    this.owner.released(this);
    this.protocol.closed?.(reason);
  }

  /** Ends its part in this program, and tells neither the peer nor the protocol. Gives what was not sent. */
  surrender(): Unsent[] {
    this.closeReason = "it was handed over";
    this.owner.released(this);
    return this.unsent.splice(0);
  }

  /** Gives a connection that was handed over its socket. */
  wake(pipe: Pipe): void {
    this.pipe = pipe;
    if (!this.open) pipe.close();
    else if (this.paused) pipe.pause();
    this.drain();
    if (this.open && this.inbox.bytes.length > 0) this.read();
  }

  /** Called at a steady pace. Says what has been stuck for `checks` calls in a row, if anything has. */
  checkProgress(checks: number): string | undefined {
    this.idleWrites = this.congested ? this.idleWrites + 1 : 0;
    this.idleReads = this.inboxBytes > 0 && !this.paused ? this.idleReads + 1 : 0;
    if (this.idleWrites > checks) return "the peer stopped reading";
    return this.idleReads > checks ? "the peer stopped in the middle of a message" : undefined;
  }

  data(chunk: Buffer): void {
    if (!this.open) return;
    this.idleReads = 0;
    this.inbox.push(chunk);
    this.read();
  }

  /** Tries the unsent bytes without waiting to be told of room. A peer that has stalled is soon left alone. */
  retry(): void {
    if (this.congested && this.fruitlessRetries++ < FRUITLESS_RETRIES_MAX) this.drain();
  }

  drain(): void {
    for (let next = this.unsent[0]; next; next = this.unsent[0]) {
      const written = this.pipe.write(next.bytes);
      if (written === 0) return;
      this.idleWrites = 0;
      this.fruitlessRetries = 0;
      next.bytes = next.bytes.subarray(written);
      if (next.bytes.length > 0) return;
      this.unsent.shift();
      this.hold(-next.counted);
    }
    try {
      if (this.open) this.protocol.drained?.();
    } catch (error) {
      this.fail(error);
    }
  }

  closed(): void {
    this.close(PEER_CLOSED);
  }

  private read(): void {
    try {
      this.protocol.read();
    } catch (error) {
      this.fail(error);
    }
    const change = this.inbox.held - this.inboxBytes;
    this.inboxBytes += change;
    this.hold(change);
  }
}
