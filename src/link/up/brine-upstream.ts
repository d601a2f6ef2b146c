/** A Brine master: the outbox goes up as fast as each lane's credit allows, and jobs come down the same link. */

import { z } from "zod";
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { LANES, type Lane, mayBeFull, type OutboxItem } from "../../store/store.ts";
import type { Cipher } from "../../wire/cipher.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { newCiphers } from "../brine/frame-cipher.ts";
import type { OwnGreeting } from "../brine/greeting.ts";
import { LaneReceiver } from "../brine/lane-receiver.ts";
import { Link, type LinkSetup, type Outgoing } from "../brine/link.ts";
import { type JobItem, JobItems, type Offer, parse, type UpwardItem, type Welcome } from "../brine/messages.ts";
import { obstacleTo, SavedLink } from "../brine/saved.ts";
import { packUpwardItems } from "../brine/upward-items.ts";
import type { JobReceiver, Upstream } from "./job-receiver.ts";
import { type Outbox, type Sent, summarize } from "./outbox.ts";

const PAGE = { items: 1000, bytes: 128 * 1024 };
/** What a slow link cannot take yet stays on disk. */
const UNSENT_BYTES_MAX = 2 * PAGE.bytes;

const Position = z.object({
  sent: z.number(),
  inFlight: z.array(z.object({ through: z.number(), retry: z.boolean() })),
});
const SavedUpstream = z.object({ link: SavedLink, lanes: z.record(z.enum(LANES), Position) });
type Positions = z.infer<typeof SavedUpstream>["lanes"];

const kindFor = ({ name }: Outbox): string => `link to ${name}, 1`;

export interface Handshake {
  connection: Connection;
  session: Cipher;
  offer: Offer;
  welcome: Welcome;
}

/** Names the position of this store in a master's log of publishes. */
export const jobsCursor = (welcome: Welcome): string => `jobs/${welcome.store}`;

interface LaneSender {
  pump: Pump;
  sent: number;
  inFlight: Sent[];
  /** Whether the outbox may hold more, for which the link had no room. */
  heldBack: boolean;
}

export class BrineUpstream implements Upstream {
  readonly kind = "brine";
  readonly ended: Promise<string>;
  readonly link: Link;
  /** The id of the master's store. */
  readonly masterStore: string;
  private readonly lanes = new Map<string, LaneSender>();
  private readonly jobs: LaneReceiver<JobItem>;

  private constructor(
    private readonly context: Context,
    private readonly outbox: Outbox,
    connection: Connection,
    setup: Omit<LinkSetup, "sends">,
    receive: JobReceiver,
    positions?: Positions,
  ) {
    const end = Promise.withResolvers<string>();
    this.ended = end.promise;
    this.masterStore = setup.welcome.store;
    for (const lane of LANES) {
      const pump = context.life.passingPump("sending to a master", () => this.sendPage(lane, sender));
      const sender: LaneSender = { pump, sent: 0, inFlight: [], heldBack: false, ...positions?.[lane] };
      this.lanes.set(lane, sender);
    }
    const unwatch = outbox.store.watch("outbox", () => this.wake());
    const closed = (reason: string): void => {
      unwatch();
      this.jobs.stop();
      for (const { pump } of this.lanes.values()) pump.stop();
      end.resolve(reason);
    };
    this.link = new Link(
      context,
      connection,
      { ...setup, sends: "up" },
      {
        message: (lane, message) => {
          if (lane !== "jobs") throw new PeerError(`a master sent a message on the ${lane} lane`);
          this.jobs.add(parse(JobItems, message, "a master's message"));
        },
        acknowledged: (lane, messages, refused) => {
          if (lane !== "jobs") this.acknowledged(lane, messages, refused);
        },
        chunkSent: (lane) => {
          const sender = this.lanes.get(lane);
          if (sender?.heldBack) sender.pump.wake();
        },
        closed,
        save: (link) => {
          const lanes = this.lanes.entries().map(([lane, { sent, inFlight }]) => [lane, { sent, inFlight }]);
          return { kind: kindFor(outbox), state: { link, lanes: Object.fromEntries(lanes) } };
        },
      },
    );
    const cursor = jobsCursor(setup.welcome);
    this.jobs = new LaneReceiver<JobItem>(context.life, this.link, "jobs", async (items) => {
      const incoming = items.map(([seq, jid, deadline, load, terms]) => {
        return { jid, deadline, load: load ?? Buffer.alloc(0), terms, position: { cursor, seq } };
      });
      const taken = await receive(outbox.name, incoming);
      return items.filter((_, index) => !taken[index]).map(([seq]) => seq);
    });
    if (connection.closeReason !== undefined) closed(connection.closeReason);
  }

  static start(
    context: Context,
    outbox: Outbox,
    { connection, session, offer, welcome }: Handshake,
    jobsAfter: number,
    receive: JobReceiver,
  ): BrineUpstream {
    const setup = { offer, welcome, ciphers: newCiphers(session, offer, welcome, "up") };
    const upstream = new BrineUpstream(context, outbox, connection, setup, receive);
    context.links.adopt(connection);
    upstream.link.resume(jobsAfter);
    upstream.wake();
    return upstream;
  }

  /** Takes over the link that the last program had to this master, if any. It reads nothing until `link.wake`. */
  static revive(context: Context, outbox: Outbox, ours: OwnGreeting, receive: JobReceiver): BrineUpstream | undefined {
    let upstream: BrineUpstream | undefined;
    context.handover.claim(kindFor(outbox), SavedUpstream, (connection, { link, lanes }) => {
      const cause = obstacleTo(link, link.offer, ours, context.io.clock);
      if (cause) {
        context.warnings.add("closed Brine links at a restart in place", { master: outbox.name, cause });
        return connection.close(cause);
      }
      upstream = new BrineUpstream(context, outbox, connection, link, receive, lanes);
      upstream.wake();
    });
    return upstream;
  }

  /** What is on its way is handed over at a restart, so that need not wait for it. */
  get idle(): boolean {
    if (this.context.life.restarting) return this.jobs.idle;
    return this.lanes.values().every(({ pump }) => pump.idle) && this.link.idle;
  }

  private wake(): void {
    for (const { pump } of this.lanes.values()) pump.wake();
  }

  /** Says whether to read on at once. The store tells of whatever is added after a short page. */
  private async sendPage(lane: Lane, sender: LaneSender): Promise<boolean> {
    const { link } = this;
    sender.heldBack = !link.hasCredit(lane) || link.unsentBytes(lane) >= UNSENT_BYTES_MAX;
    if (sender.heldBack || this.context.life.restarting) return false;
    let more = false;
    await link.sendFrom(lane, async (): Promise<Outgoing | undefined> => {
      const items = await this.outbox[link.compression === "never" ? "read" : "readAsStored"](lane, PAGE, sender.sent);
      if (items.length === 0) return undefined;
      const message = packUpwardItems(items.map((item) => this.onWire(item)));
      const page = summarize(items);
      // If the credit has shrunk meanwhile, the page does not go, and the next step finds that out.
      more = true;
      const full = mayBeFull(items, PAGE);
      const sent = (): void => {
        sender.sent = page.through;
        sender.inFlight.push(page);
        more = full;
      };
      return { message, sent };
    });
    return more;
  }

  private onWire({ seq, jid, minion, body, load }: OutboxItem): UpwardItem {
    const room = this.link.itemBytesMax - body.length;
    return [seq, jid, minion, room >= 0 ? body : null, load && load.length <= room ? load : null];
  }

  private acknowledged(lane: Lane, messages: number, refused: number[]): void {
    const sender = this.lanes.get(lane);
    const pages = sender?.inFlight.splice(0, messages) ?? [];
    const through = pages.at(-1)?.through;
    const retry = pages.some((page) => page.retry);
    if (through !== undefined) this.outbox.acknowledge(lane, { through, retry }, refused);
    // After a retry has gone well, a read of the backlog calls for more of what was set aside.
    if (sender?.heldBack || retry) sender?.pump.wake();
  }
}
