/** The lanes that arrive at one end of a link, and what their sender is told: receipts, acknowledgements and credit. */
import type { Context } from "../../flow/context.ts";
import { NIL, pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { decompress } from "./compression.ts";
import { creditToGive, type Lender } from "./credit.ts";
import type { Frame, Framer } from "./framer.ts";
import { IncomingLane } from "./incoming-lane.ts";
import { type Agreement, isTreeLane, type LinkLane } from "./messages.ts";
import { isReceiptDue } from "./pacer.ts";
import type { SavedReceiver } from "./saved.ts";
import { CREDIT_MAX } from "./sizes.ts";

/** What a message may hold beside its largest item. */
const MESSAGE_SLACK_BYTES = 512 * 1024;
/** A turn that is granted and not used keeps other peers waiting. */
const UNUSED_TURN_BEATS_MAX = 12;

/** A lane's loan, and what it has committed since the last heartbeat. */
interface Account {
  loan: number;
  bytes: number;
}

export class Receiver {
  /** Of messages, at their size when unpacked. */
  unpackedBytes = 0;
  private arrivedBytes: number;
  private receiptedBytes: number;
  private readonly lanes = new Map<LinkLane, IncomingLane>();
  private readonly accounts = new Map<LinkLane, Account>();

  constructor(
    private readonly context: Context,
    private readonly framer: Framer,
    private readonly agreement: Agreement,
    saved: SavedReceiver,
    private readonly lender: Lender | undefined,
  ) {
    this.arrivedBytes = saved.arrivedBytes;
    this.receiptedBytes = saved.arrivedBytes;
    for (const [name, lane] of saved.lanes) this.lane(name).restore(lane);
  }

  get idle(): boolean {
    return this.lanes.values().every(({ idle }) => idle);
  }

  unacknowledged(): [LinkLane, Buffer][] {
    return [...this.lanes].flatMap(([name, lane]) =>
      lane.unacknowledged.map((each): [LinkLane, Buffer] => [name, each]),
    );
  }

  /** Takes a chunk of any type, and gives the message once it is whole. */
  add({ type, lane, payload }: Frame): Buffer | undefined {
    const compressed = type === "zstdChunk" || type === "zstdLastChunk";
    if (compressed && this.agreement.compression === "never") {
      throw new PeerError("the peer sent a compressed chunk, which was not agreed");
    }
    const chunk = compressed ? decompress(payload) : payload;
    this.arrivedBytes += payload.length;
    this.unpackedBytes += chunk.length;
    return this.lane(lane).add(chunk, type === "lastChunk" || type === "zstdLastChunk");
  }

  /** One receipt serves for all that was read together. */
  sendReceipt(): void {
    if (this.agreement.version < 3 || !isReceiptDue(this.receiptedBytes, this.arrivedBytes)) return;
    this.receiptedBytes = this.arrivedBytes;
    this.framer.send("receipt", "jobs", pack({ bytes: this.arrivedBytes }));
  }

  ask(lane: LinkLane, bytes: number): void {
    const bytesMax = this.context.budget.messageBytesMax + MESSAGE_SLACK_BYTES;
    if (bytes > bytesMax) throw new PeerError(`a message is larger than the limit of ${bytesMax} bytes`);
    this.lane(lane).ask(bytes);
  }

  acknowledge(name: LinkLane, messages: number, refused: number[]): void {
    if (!this.framer.connection.open) return;
    const lane = this.lane(name);
    const { heldBytes } = lane;
    lane.acknowledge(messages);
    const credit = creditToGive(this.context);
    const loan = this.lend(name, credit, heldBytes, heldBytes - lane.heldBytes);
    lane.lent(loan);
    this.framer.send("ack", name, pack(loan > 0 ? { messages, refused, credit, loan } : { messages, refused, credit }));
  }

  /** Call at each heartbeat. */
  beat(): void {
    for (const [name, account] of this.accounts) {
      const busy = account.bytes >= account.loan / 4;
      account.bytes = 0;
      if (busy && account.loan > 0) continue;
      this.lender?.recall(account);
      this.accounts.delete(name);
      if (account.loan > 0) this.acknowledge(name, 0, []);
    }
    if (this.lanes.values().some((lane) => lane.beat() > UNUSED_TURN_BEATS_MAX)) {
      this.framer.connection.fail(new PeerError("the peer did not send the large message that it asked to"));
    }
  }

  close(): void {
    for (const lane of this.lanes.values()) lane.close();
    for (const account of this.accounts.values()) this.lender?.recall(account);
  }

  save(): SavedReceiver {
    return { arrivedBytes: this.arrivedBytes, lanes: Array.from(this.lanes, ([name, lane]) => [name, lane.save()]) };
  }

  /** A busy lane's credit doubles with each round trip, unless most of it only waits here for the store. */
  private lend(name: LinkLane, credit: number, heldBytes: number, committedBytes: number): number {
    if (!this.lender || this.agreement.version < 3 || isTreeLane(name)) return 0;
    const account = this.accounts.getOrInsertComputed(name, () => ({ loan: 0, bytes: 0 }));
    account.bytes += committedBytes;
    if (account.loan === 0 && account.bytes < credit / 2) return 0;
    const total = credit + account.loan;
    const grows = total < CREDIT_MAX || heldBytes < 0.75 * total;
    account.loan = this.lender.lend(account, account.loan + (grows ? committedBytes : 0));
    return account.loan;
  }

  private lane(name: LinkLane): IncomingLane {
    const { context, framer } = this;
    return this.lanes.getOrInsertComputed(name, () => {
      return new IncomingLane(framer.connection, context.budget.turns.receiving, () => framer.send("grant", name, NIL));
    });
  }
}
