/**
 * Finds ZeroMQ peers that died without closing. libzmq answers from a thread of its own, so a busy minion does too.
 * All are asked in one round, so that a dead peer's two connections are closed together.
 */
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { ZMTP_PING } from "../../wire/zmtp.ts";

/** Closing a subscription costs a sign-in and can lose a return, so stock peers get longer than Brine ones. */
const HEARTBEATS_PER_ROUND = 3;
const UNANSWERED_MAX = 4;
const SLICE = { pings: 250, pauseMs: 10 };

export const UNANSWERED = `nothing came for ${UNANSWERED_MAX} pings`;

export interface Pinged {
  readonly connection: Connection;
  /** Its owner sets this to zero whenever the peer is heard. */
  unanswered: number;
  /** Whether the master is not reading from it, and so could not hear. */
  readonly unread?: boolean;
}

export class Pings {
  readonly peers = new Set<Pinged>();

  constructor(
    private readonly context: Context,
    heartbeatSeconds: number,
  ) {
    const pinging = context.life.pump("pinging stock peers", () => this.round());
    context.life.every(HEARTBEATS_PER_ROUND * heartbeatSeconds * 1000, () => pinging.idle && pinging.wake());
  }

  private async round(): Promise<boolean> {
    const { io, life } = this.context;
    let count = 0;
    for (const peer of this.peers) {
      this.ping(peer);
      if (++count % SLICE.pings === 0) await sleep(io.clock, SLICE.pauseMs, life.stopped);
    }
    return false;
  }

  /** It counts rounds, not time, so a pause of our own accuses nobody. The pool closes one that stays congested. */
  private ping(peer: Pinged): void {
    const { connection } = peer;
    if (peer.unread || connection.congested) return;
    if (peer.unanswered++ < UNANSWERED_MAX) connection.send(ZMTP_PING);
    else connection.close(UNANSWERED);
  }
}
