import { z } from "zod";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { Busy } from "../../jobs/access/refused.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { takeWithLength } from "../../wire/frames.ts";
import { packInParts, withLengthInParts } from "../../wire/parts.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { GUEST_REQUEST_BYTES_MAX, type Reply } from "./protocol.ts";
import type { Session } from "./session.ts";

/** A request that takes longer is waiting for something, and a restart does not wait with it. */
const BRIEF_MS = 200;

/** Two kinds, so that no version can take a guest for the owner. */
export const [OWNER_COMMAND, GUEST_COMMAND] = ["command", "guest's command"];
export const CommandState = z.object({
  uid: z.number().optional(),
  published: z.string().optional(),
  /** It has no answer yet. Every request is safe to repeat. */
  request: z.instanceof(Buffer).optional(),
});
export type CommandState = z.infer<typeof CommandState>;

/** One of Brine's commands, on a control socket. */
export class CommandConnection implements Protocol {
  private request: Buffer | undefined;
  private askedAt = 0;

  constructor(
    private readonly context: Context,
    private readonly connection: Connection,
    readonly session: Session,
    private readonly guest: { uid: number | undefined } | undefined,
  ) {}

  get aboutToAnswer(): boolean {
    return this.request !== undefined && this.context.io.clock.steady() < this.askedAt + BRIEF_MS;
  }

  read(): void {
    const { life, budget } = this.context;
    if (life.restarting) return;
    const packed = takeWithLength(this.connection.inbox, this.guest ? GUEST_REQUEST_BYTES_MAX : budget.messageBytesMax);
    if (!packed || life.stopping) return;
    if (this.request) throw new PeerError("a command sent a request before its last was answered");
    void this.serve(packed);
  }

  closed(): void {
    this.session.end();
  }

  save(): Saved {
    const state: CommandState = { uid: this.guest?.uid, published: this.session.published, request: this.request };
    return { kind: this.guest ? GUEST_COMMAND : OWNER_COMMAND, state };
  }

  resume({ published, request }: CommandState): void {
    this.session.published = published;
    if (request) this.context.handover.whenClaimed(() => void this.serve(request));
  }

  private async serve(packed: Buffer): Promise<void> {
    const { connection, context } = this;
    this.request = packed;
    this.askedAt = context.io.clock.steady();
    const answering = this.session.answer(packed).then(
      (answer): Reply => ({ answer }),
      (error): Reply => ({ error: messageOf(error), passing: error instanceof StoreError || error instanceof Busy }),
    );
    // The inbox gives these bytes back only when the read is over.
    await Promise.resolve();
    connection.hold(packed.length + ENTRY_BYTES);
    const reply = await answering;
    connection.hold(-packed.length - ENTRY_BYTES);
    this.askedAt = 0;
    // The restart itself may be why it failed, so the next program gets to try.
    if ("error" in reply && context.life.restarting) return;
    this.request = undefined;
    for (const part of withLengthInParts(packInParts(reply))) connection.send(part);
  }
}
