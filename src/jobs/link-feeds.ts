/**
 * Sends jobs down the Brine links. Each link is a position in the log of publishes. One read serves all that are
 * caught up; a link that was away or out of credit reads for itself, and passes over what has expired.
 */

import type { Context } from "../flow/context.ts";
import { Gate } from "../flow/gate.ts";
import type { Pump } from "../flow/pump.ts";
import { nextTurn } from "../io/timing.ts";
import type { Outgoing } from "../link/brine/link.ts";
import type { JobItem } from "../link/brine/messages.ts";
import type { BrinePeer, Membership } from "../link/down/brine-peers.ts";
import { isFullPage, type Store } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";
import { type Addressed, Addresses } from "./addresses.ts";

const PAGE = { items: 100, bytes: 128 * 1024 };
const LINKS_PER_TURN = 256;
/** After a restart, every link wants a page of its own. */
const CATCH_UP_READS_MAX = 16;

type Page = Addressed[];

interface LinkFeed {
  peer: BrinePeer;
  sent: number;
  catchingUp: Pump;
}

export class LinkFeeds {
  private readonly feeds = new Set<LinkFeed>();
  private readonly addresses: Addresses;
  private readonly catchUpReads = new Gate(CATCH_UP_READS_MAX);

  private constructor(
    private readonly context: Context,
    store: Store,
    private head: number,
  ) {
    const { life } = context;
    this.addresses = new Addresses(store);
    const following = life.pump("sending jobs to Brine peers", () => this.follow());
    life.whenStopped(store.watch("publishes", () => following.wake()));
    life.drainUntil(() => following.idle);
  }

  static async start(context: Context, store: Store): Promise<LinkFeeds> {
    return new LinkFeeds(context, store, await store.lastPublish());
  }

  joined(peer: BrinePeer, after: number): Membership {
    const catchingUp = this.context.life.passingPump("sending jobs to a Brine peer", async () => {
      const { head } = this;
      const before = feed.sent;
      await peer.link.sendFrom("jobs", async () => {
        const page = await this.catchUpReads.run(() => this.read(feed.sent));
        if (page.length === 0) feed.sent = Math.max(feed.sent, head);
        return messageFor(feed, page);
      });
      return feed.sent > before && feed.sent < this.head;
    });
    const feed = { peer, sent: after, catchingUp };
    this.feeds.add(feed);
    catchingUp.wake();
    return {
      acknowledged: (refused) => {
        if (refused.length > 0) this.context.warnings.add("a peer refused jobs", { id: peer.id }, refused.length);
        if (feed.sent < this.head) catchingUp.wake();
      },
      carry: () => ({ after: feed.sent }),
      left: () => {
        catchingUp.stop();
        this.feeds.delete(feed);
      },
    };
  }

  private async follow(): Promise<boolean> {
    const from = this.head;
    const page = await this.read(from);
    if (page.length === 0) return false;
    this.head = page.at(-1)?.seq ?? from;
    let served = 0;
    for (const feed of this.feeds) {
      if (feed.sent < from || !offer(feed, page)) feed.catchingUp.wake();
      if (++served % LINKS_PER_TURN === 0) await nextTurn(this.context.io.clock);
    }
    return isFullPage(page, PAGE);
  }

  private read(after: number): Promise<Page> {
    return this.addresses.read(after, this.context.io.clock.steady(), PAGE);
  }
}

/** Says whether the link is done with the page. */
function offer(feed: LinkFeed, page: Page): boolean {
  const outgoing = messageFor(feed, page);
  return !outgoing || feed.peer.link.trySend("jobs", outgoing);
}

/** The page must start at or before the link's position. If it has nothing for this peer, the link moves past it. */
function messageFor(feed: LinkFeed, page: Page): Outgoing | undefined {
  const { link } = feed.peer;
  const items = page.flatMap((publish): JobItem[] => {
    const share = publish.seq > feed.sent && publish.for(feed.peer);
    if (!share) return [];
    const load = share.load.length <= link.itemBytesMax ? share.load : null;
    return [[publish.seq, publish.jid, link.onPeerClock(publish.deadline), load, share.terms ?? {}]];
  });
  const through = page.at(-1)?.seq ?? 0;
  const sent = (): void => {
    feed.sent = Math.max(feed.sent, through);
  };
  if (items.length > 0) return { message: pack(items), sent };
  sent();
  return undefined;
}
