/** A Brine master: the outbox goes up as fast as each lane's credit allows, and jobs come down the same link. */

import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { LANES, type Lane, type OutboxItem } from "../../store/store.ts";
import type { Cipher } from "../../wire/cipher.ts";
import { expand } from "../../wire/compact.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { FrameCipher } from "../brine/frame-cipher.ts";
import { LaneReceiver } from "../brine/lane-receiver.ts";
import { Link, type Outgoing } from "../brine/link.ts";
import { type JobItem, JobItems, type Offer, parse, type UpwardItem, type Welcome } from "../brine/messages.ts";
import type { JobReceiver, Upstream } from "./job-receiver.ts";
import { type Outbox, type Sent, summarize } from "./outbox.ts";

const PAGE = { items: 1000, bytes: 128 * 1024 };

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
}

export class BrineUpstream implements Upstream {
  readonly ended: Promise<string>;
  readonly link: Link;
  private readonly lanes = new Map<Lane, LaneSender>();

  constructor(
    context: Context,
    private readonly outbox: Outbox,
    { connection, session, offer, welcome }: Handshake,
    jobsAfter: number,
    receive: JobReceiver,
  ) {
    const end = Promise.withResolvers<string>();
    this.ended = end.promise;
    const ciphers = {
      sending: new FrameCipher(session, offer, welcome, "up"),
      receiving: new FrameCipher(session, offer, welcome, "down"),
    };
    this.link = new Link(
      context,
      connection,
      ciphers,
      { ours: offer, theirs: welcome },
      {
        message(lane, message) {
          if (lane !== "jobs") throw new PeerError(`a master sent a message on the ${lane} lane`);
          jobs.add(parse(JobItems, message, "a master's message"));
        },
        acknowledged: (lane, messages, refused) => {
          if (lane !== "jobs") this.acknowledged(lane, messages, refused);
        },
        closed: (reason) => {
          unwatch();
          jobs.stop();
          for (const { pump } of this.lanes.values()) pump.stop();
          end.resolve(reason);
        },
      },
    );

    const cursor = jobsCursor(welcome);
    const jobs = new LaneReceiver<JobItem>(context.life, this.link, "jobs", async (items) => {
      const incoming = items.map(([seq, jid, deadline, load, terms]) => {
        return { jid, deadline, load: load ?? Buffer.alloc(0), terms, position: { cursor, seq } };
      });
      const taken = await receive(outbox.name, incoming);
      return items.filter((_, index) => !taken[index]).map(([seq]) => seq);
    });
    for (const lane of LANES) {
      const pump = context.life.passingPump("sending to a master", () => this.sendPage(lane, sender));
      const sender: LaneSender = { pump, sent: 0, inFlight: [] };
      this.lanes.set(lane, sender);
    }
    const wake = (): void => {
      for (const { pump } of this.lanes.values()) pump.wake();
    };
    const unwatch = outbox.store.watch("outbox", wake);

    context.links.adopt(connection);
    this.link.resume(jobsAfter);
    wake();
  }

  get idle(): boolean {
    return this.lanes.values().every(({ pump }) => pump.idle) && this.link.idle;
  }

  /** Says whether to read on at once. Whatever follows a short page is found when that page is acknowledged. */
  private async sendPage(lane: Lane, sender: LaneSender): Promise<boolean> {
    let more = false;
    await this.link.sendFrom(lane, async (): Promise<Outgoing | undefined> => {
      const items = await this.outbox.readAsStored(lane, PAGE, sender.sent);
      if (items.length === 0) return undefined;
      const message = pack(items.map((item) => this.onWire(item)));
      const page = summarize(items);
      const sent = (): void => {
        sender.sent = page.through;
        sender.inFlight.push(page);
        more = message.length >= PAGE.bytes / 8;
      };
      return { message, sent };
    });
    return more;
  }

  private onWire({ seq, jid, minion, body: stored, load }: OutboxItem): UpwardItem {
    const body = this.link.version >= 3 ? stored : expand(stored);
    const room = this.link.itemBytesMax - body.length;
    return [seq, jid, minion, room >= 0 ? body : null, load && load.length <= room ? load : null];
  }

  private acknowledged(lane: Lane, messages: number, refused: number[]): void {
    const pages = this.lanes.get(lane)?.inFlight.splice(0, messages) ?? [];
    const through = pages.at(-1)?.through;
    if (through !== undefined)
      this.outbox.acknowledge(lane, { through, retry: pages.some(({ retry }) => retry) }, refused);
    this.lanes.get(lane)?.pump.wake();
  }
}
