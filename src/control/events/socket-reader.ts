/** One reader of `master_event_pub.ipc`. */
import { z } from "zod";
import type { BrineSettings } from "../../config/settings.ts";
import type { Bus, BusEvent, BusReader } from "../../flow/bus.ts";
import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import { withLength } from "../../wire/frames.ts";
import { detectHabits, ReaderHabits } from "./reader-habits.ts";

/** What a reader that dozes takes at a time. */
const DOZER_READ_BYTES = 4096;
/** It may still be busy with the start of a burst, so it is nudged more than once. */
const NUDGE_DELAYS_MS = [50, 150, 800, 2000];

export const SOCKET_READER = "event reader";
export const SocketReaderState = z.object({ habits: ReaderHabits, burstBytes: z.number(), uid: z.number().optional() });
type State = z.infer<typeof SocketReaderState>;

export class SocketReader implements Protocol {
  private readonly reader: BusReader;
  private habits: ReaderHabits | undefined;
  /** What was fired before the habits were known. */
  private early: BusEvent[] = [];
  private burstBytes = 0;
  private nudges = 0;
  private cancelNudge: Cancel | undefined;

  constructor(
    private readonly context: Context,
    private readonly connection: Connection,
    private readonly bus: Bus,
  ) {
    this.reader = bus.addReader(connection, (event) => this.encode(event));
    connection.protocol = this;
  }

  async learnHabits(framing: BrineSettings["event_framing"]): Promise<void> {
    const { connection } = this;
    const habits = await detectHabits(this.context.io.files, connection.pipe.peerPid());
    this.habits = framing === "auto" ? habits : { ...habits, prefixed: framing === "prefixed" };
    for (const event of this.early.splice(0)) {
      connection.hold(-event.frame.length);
      const bytes = this.encode(event);
      if (bytes) connection.send(bytes);
    }
  }

  resume({ habits, burstBytes }: State): void {
    this.habits = habits;
    this.burstBytes = burstBytes;
    if (burstBytes > 0) this.nudgeLater();
  }

  save(): Saved | undefined {
    const { habits, burstBytes } = this;
    const uid = this.connection.pipe.peerUid();
    return habits && { kind: SOCKET_READER, state: { habits, burstBytes, uid } satisfies State };
  }

  /** A reader has nothing to say. */
  read(): void {
    const { inbox } = this.connection;
    inbox.take(0, inbox.bytes.length);
  }

  drained(): void {
    this.reader.wake();
  }

  closed(): void {
    this.cancelNudge?.();
    this.early = [];
    this.reader.remove();
  }

  private encode(event: BusEvent): Buffer | undefined {
    const { frame, audience } = event;
    if (this.habits) return !audience || audience(this.habits) ? this.framed(frame) : undefined;
    this.early.push(event);
    this.connection.hold(frame.length);
    return undefined;
  }

  private framed(frame: Buffer): Buffer {
    if (this.habits?.dozes) {
      this.burstBytes += frame.length;
      this.nudges = 0;
      this.nudgeLater();
    }
    return this.habits?.prefixed ? withLength(frame) : frame;
  }

  private nudgeLater(): void {
    this.cancelNudge?.();
    const delayMs = NUDGE_DELAYS_MS[this.nudges++];
    if (delayMs === undefined) this.burstBytes = 0;
    else if (this.connection.open) this.cancelNudge = this.context.io.clock.after(delayMs, () => this.nudge());
  }

  private nudge(): void {
    // Even a small burst can lie unseen in its buffer. Other readers may print each filler, so they are spared these.
    const mayDoze = this.burstBytes > DOZER_READ_BYTES || this.habits?.waits;
    if (mayDoze && !this.connection.congested) this.connection.send(this.bus.filler().frame);
    this.nudgeLater();
  }
}
