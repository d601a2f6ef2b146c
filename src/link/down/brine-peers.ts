/** The Brine relays and minions below, each on the connection that it signed in for and then upgraded. */
import { z } from "zod";
import type { BrineSettings } from "../../config/settings.ts";
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Lane, Store } from "../../store/store.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { Lender } from "../brine/credit.ts";
import { newCiphers } from "../brine/frame-cipher.ts";
import { greeting, type OwnGreeting } from "../brine/greeting.ts";
import { type CommitItems, ITEMS_PER_COMMIT, LaneReceiver } from "../brine/lane-receiver.ts";
import { Link, type LinkSetup } from "../brine/link.ts";
import { Offer, parse, type UpwardItem, type Welcome } from "../brine/messages.ts";
import { obstacleTo, SavedLink } from "../brine/saved.ts";
import { readUpwardItems } from "../brine/upward-items.ts";
import { addressOf } from "./attendance.ts";
import type { Seats } from "./capacity/seats.ts";
import type { KeyAuthority } from "./key-authority.ts";
import type { Opened } from "./sessions.ts";

const NOT_APPROVED = "its key is not approved as a relay";
const NO_ROOM = "the master is at its limit on open files or max_minions";
const KEY_REMOVED = "its key was removed";
const KIND = "link from below, 1";

/** What the parts that care for a peer keep through a restart in place. */
const Carried = z.object({
  /** The last publish that it was sent. */
  after: z.number(),
  /** How many questions it has been asked. */
  asked: z.number().optional(),
  /** Present if the store has all of the map that was taken from it. `behind` says that more was to come. */
  map: z.object({ behind: z.boolean() }).optional(),
});
export type Carried = z.infer<typeof Carried>;

const SavedPeer = z.object({ id: z.string(), pem: z.string(), link: SavedLink, carried: Carried });

export interface BrinePeer {
  readonly id: string;
  /** The id of its store, to which its sequence numbers belong. */
  readonly store: string;
  readonly relay: boolean;
  /** The version of the link protocol that both ends speak. */
  readonly version: number;
  readonly link: Link;
  /** If its link was handed over by the last program. */
  readonly carried?: Carried | undefined;
}

export interface Membership {
  /** The peer has committed some jobs, except those numbered in `refused`. */
  acknowledged?(refused: number[]): void;
  left(reason: string): void;
  /** Is called instead of `left` at a restart in place. */
  carry?(): Partial<Carried>;
}

export interface PeerHandlers {
  /** Whether this key may speak for others. A refusal has been reported. */
  mayRelay(id: string): boolean;
  /** The peer has every publish up to `after`. Each part that cares for it gives a membership. */
  joined(peer: BrinePeer, after: number): Membership[];
  commit(peer: BrinePeer, lane: Lane): CommitItems<UpwardItem>;
}

export class BrinePeers {
  /** By store and id: a relay and a minion on one host share their id. */
  private readonly peers = new Map<string, BrinePeer>();
  private readonly lender: Lender;
  private committing = 0;

  constructor(
    private readonly context: Context,
    private readonly parts: { store: Store; keys: KeyAuthority; seats: Seats; brine: BrineSettings },
    private readonly handlers: PeerHandlers,
  ) {
    this.lender = new Lender(context);
    context.life.drainUntil(() => this.committing === 0);
    context.handover.claim(KIND, SavedPeer, (connection, saved) => this.takeOver(connection, saved));
  }

  get count(): number {
    return this.peers.size;
  }

  /** Answers an offer. The peer counts as here only after its first frame, which a replayed offer cannot make. */
  async welcome({ session, cipher, load }: Opened, connection: Connection, reply: (packed: Buffer) => void) {
    const offer = parse(Offer, load.needRaw("brine"), "a Brine peer's offer");
    // Version 1 would take a refusal for a malformed welcome.
    const refuse = (refusal: string) => (offer.version < 2 ? connection.close(refusal) : reply(pack({ refusal })));
    if (offer.relay && !this.handlers.mayRelay(session.id)) return refuse(NOT_APPROVED);
    if (!this.parts.seats.admitsPeer(session.id, addressOf(connection))) return refuse(NO_ROOM);
    const last_publish = await this.parts.store.lastPublish();
    const welcome: Welcome = { ...this.greeting(), last_publish };
    reply(pack(welcome));
    if (!connection.open) return;
    if (connection.protocol instanceof Link) throw new PeerError("a Brine peer made two offers");
    this.serve(connection, session, { offer, welcome, ciphers: newCiphers(cipher, offer, welcome, "down") });
  }

  expel(id: string): void {
    for (const peer of this.peers.values()) if (peer.id === id) peer.link.connection.close(KEY_REMOVED);
  }

  private greeting(): OwnGreeting {
    const { store, brine } = this.parts;
    return greeting(this.context, store.id, brine.heartbeat_seconds, brine.link_compression);
  }

  private takeOver(connection: Connection, { id, pem, link, carried }: z.infer<typeof SavedPeer>): void {
    const { keys } = this.parts;
    const obstacle =
      obstacleTo(link, link.welcome, this.greeting(), this.context.io.clock) ??
      (keys.has(id) ? undefined : KEY_REMOVED) ??
      (link.offer.relay && !this.handlers.mayRelay(id) ? NOT_APPROVED : undefined);
    if (obstacle) {
      this.context.warnings.add("closed Brine links at a restart in place", { id, cause: obstacle });
      connection.close(obstacle);
      return;
    }
    this.serve(connection, { id, pem }, link, carried);
    // This program has yet to read the key, which may have been replaced during the restart.
    keys.acceptedKey(id).then(
      () => keys.holds(id, pem) || connection.close(KEY_REMOVED),
      (error) => connection.fail(error),
    );
  }

  private serve(
    connection: Connection,
    { id, pem }: { id: string; pem: string },
    setup: Omit<LinkSetup, "sends">,
    carried?: Carried,
  ): void {
    const { context, handlers, lender } = this;
    const { store, relay } = setup.offer;
    const name = `${store}/${id}`;
    const level = relay ? "info" : "debug";
    const receivers = new Map<Lane, LaneReceiver<UpwardItem>>();
    let member: Membership[] | undefined;

    const join = (after: number): void => {
      this.peers.get(name)?.link.connection.close("the peer has connected again");
      this.peers.set(name, peer);
      member = handlers.joined(peer, after);
      // A part closed the link before the others had joined.
      if (connection.closeReason !== undefined) leave(connection.closeReason);
    };
    const leave = (reason: string): void => {
      for (const receiver of receivers.values()) receiver.stop();
      if (!member) return;
      this.peers.delete(name);
      for (const each of member) each.left(reason);
      context.log[level]({ id, reason }, "Brine peer disconnected");
    };
    const link: Link = new Link(
      context,
      connection,
      { ...setup, sends: "down", lender },
      {
        resumed: (after) => {
          if (member) throw new PeerError("a link cannot be resumed twice");
          if (!this.parts.keys.holds(id, pem)) return connection.close(KEY_REMOVED);
          if (relay && !handlers.mayRelay(id)) return connection.close(NOT_APPROVED);
          join(after);
          context.links.adopt(connection);
          context.log[level]({ id, peer: connection.pipe.remote }, "Brine peer connected");
        },
        message: (lane, message) => {
          if (!member || lane === "jobs") throw new PeerError("a Brine peer sent a message out of turn");
          const open = () => new LaneReceiver(context.life, link, lane, this.counted(handlers.commit(peer, lane)));
          receivers.getOrInsertComputed(lane, open).add(readUpwardItems(message, ITEMS_PER_COMMIT));
        },
        acknowledged: (_lane, _messages, refused) => {
          for (const each of member ?? []) each.acknowledged?.(refused);
        },
        closed: leave,
        save: (saved) => {
          const shares = member?.map((each) => each.carry?.());
          return shares && { kind: KIND, state: { id, pem, link: saved, carried: Object.assign({}, ...shares) } };
        },
      },
    );
    const peer: BrinePeer = { id, store, relay, version: link.version, link, carried };
    if (!carried || !connection.open) return;
    join(carried.after);
    context.handover.whenClaimed(() => link.wake());
  }

  /** So that what is being stored is still announced when the daemon stops. */
  private counted(commit: CommitItems<UpwardItem>): CommitItems<UpwardItem> {
    return (items) => {
      this.committing++;
      return commit(items).finally(() => this.committing--);
    };
  }
}
