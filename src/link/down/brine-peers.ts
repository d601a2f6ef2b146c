/** The Brine relays and minions below, each on the connection that it signed in for and then upgraded. */
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Lane, Store } from "../../store/store.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { FrameCipher } from "../brine/frame-cipher.ts";
import { type CommitItems, ITEMS_PER_COMMIT, LaneReceiver } from "../brine/lane-receiver.ts";
import { greeting, Link } from "../brine/link.ts";
import { Offer, parse, type UpwardItem, UpwardItems, type Welcome } from "../brine/messages.ts";
import type { KeyAuthority } from "./key-authority.ts";
import type { Opened } from "./sessions.ts";

const NOT_APPROVED = "its key is not approved as a relay";

export interface BrinePeer {
  readonly id: string;
  /** The id of its store, to which its sequence numbers belong. */
  readonly store: string;
  readonly relay: boolean;
  /** The version of the link protocol that both ends speak. */
  readonly version: number;
  readonly link: Link;
}

export interface Membership {
  /** The peer has committed some jobs, except those numbered in `refused`. */
  acknowledged?(refused: number[]): void;
  left(reason: string): void;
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
  private committing = 0;

  constructor(
    private readonly context: Context,
    private readonly parts: { store: Store; keys: KeyAuthority; heartbeatSeconds: number },
    private readonly handlers: PeerHandlers,
  ) {
    context.life.drainUntil(() => this.committing === 0);
  }

  get count(): number {
    return this.peers.size;
  }

  /** Answers an offer. The peer counts as here only after its first frame, which a replayed offer cannot make. */
  async welcome({ session, cipher, load }: Opened, connection: Connection, reply: (packed: Buffer) => void) {
    const { context, handlers } = this;
    const { store, keys, heartbeatSeconds } = this.parts;
    const offer = parse(Offer, load.needRaw("brine"), "a Brine peer's offer");
    if (offer.relay && !handlers.mayRelay(session.id)) {
      // Version 1 would take the refusal for a malformed welcome.
      return offer.version < 2 ? connection.close(NOT_APPROVED) : reply(pack({ refusal: NOT_APPROVED }));
    }
    const last_publish = await store.lastPublish();
    const welcome: Welcome = { ...greeting(context, store.id, heartbeatSeconds), last_publish };
    reply(pack(welcome));
    if (!connection.open) return;
    if (connection.protocol instanceof Link) throw new PeerError("a Brine peer made two offers");

    const name = `${offer.store}/${session.id}`;
    const receivers = new Map<Lane, LaneReceiver<UpwardItem>>();
    let member: Membership[] | undefined;
    const ciphers = {
      sending: new FrameCipher(cipher, offer, welcome, "down"),
      receiving: new FrameCipher(cipher, offer, welcome, "up"),
    };
    const link = new Link(
      context,
      connection,
      ciphers,
      { ours: welcome, theirs: offer },
      {
        resumed: (after) => {
          if (member) throw new PeerError("a link cannot be resumed twice");
          if (!keys.holds(session.id, session.pem)) return connection.close("its key was removed");
          if (offer.relay && !handlers.mayRelay(session.id)) return connection.close(NOT_APPROVED);
          this.peers.get(name)?.link.connection.close("the peer has connected again");
          this.peers.set(name, peer);
          member = handlers.joined(peer, after);
          context.links.adopt(connection);
          context.log[offer.relay ? "info" : "debug"](
            { id: peer.id, peer: connection.pipe.remote },
            "Brine peer connected",
          );
        },
        message: (lane, message) => {
          if (!member || lane === "jobs") throw new PeerError("a Brine peer sent a message out of turn");
          const items = parse(UpwardItems, message, "a Brine peer's message");
          if (items.length > ITEMS_PER_COMMIT) throw new PeerError(`a message has over ${ITEMS_PER_COMMIT} items`);
          const open = () => new LaneReceiver(context.life, link, lane, this.counted(handlers.commit(peer, lane)));
          receivers.getOrInsertComputed(lane, open).add(items);
        },
        acknowledged: (_lane, _messages, refused) => {
          for (const each of member ?? []) each.acknowledged?.(refused);
        },
        closed: (reason) => {
          for (const receiver of receivers.values()) receiver.stop();
          if (!member) return;
          this.peers.delete(name);
          for (const each of member) each.left(reason);
          context.log[offer.relay ? "info" : "debug"]({ id: peer.id, reason }, "Brine peer disconnected");
        },
      },
    );
    const peer: BrinePeer = {
      id: session.id,
      store: offer.store,
      relay: offer.relay,
      version: link.version,
      link,
    };
  }

  expel(id: string): void {
    for (const peer of this.peers.values()) if (peer.id === id) peer.link.connection.close("its key was removed");
  }

  /** So that what is being stored is still announced when the daemon stops. */
  private counted(commit: CommitItems<UpwardItem>): CommitItems<UpwardItem> {
    return (items) => {
      this.committing++;
      return commit(items).finally(() => this.committing--);
    };
  }
}
