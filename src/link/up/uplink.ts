/** Keeps this host connected to one master, stock or Brine. No failure is final. */
import type { MasterAddress, UplinkSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import type { Store } from "../../store/store.ts";
import { Fields, kindOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { greeting, type Link } from "../brine/link.ts";
import { parse, Refusal, Welcome } from "../brine/messages.ts";
import { BrineUpstream, type Handshake, jobsCursor } from "./brine-upstream.ts";
import { GrainsSender } from "./grains-sender.ts";
import { Identity } from "./identity.ts";
import type { JobReceiver, Upstream } from "./job-receiver.ts";
import { HANDSHAKE_MS_MAX, MasterSession, NotAccepted } from "./master-session.ts";
import { Outbox } from "./outbox.ts";
import type { RequestClient } from "./request-client.ts";
import { StockPublishes } from "./stock-publishes.ts";
import { syndicMarker } from "./stock-requests.ts";
import { joinStockMaster, type StockParts } from "./stock-upstream.ts";

const RETRY_MS_MIN = 100;
const RETRY_MS_MAX = 5000;

/** A part of a relay that deals with a Brine master on the tree lanes. */
export interface TreePart {
  /** Gives what to call when the link has ended. */
  joinedMaster(link: Link): () => void;
}

export interface UplinkParts {
  store: Store;
  /** Whether this host speaks for others. */
  relay: boolean;
  heartbeatSeconds: number;
  receive: JobReceiver;
  connected(upstream: string): void;
  /** A relay reports to a Brine master with these, and humours a stock one with those. */
  tree?: { subtree: TreePart; questions: TreePart };
  stockTops?: StockParts["stockTops"];
  /** A minion's, packed. */
  grains?: Buffer;
}

export interface UplinkStatus {
  master: string;
  state: "connecting" | "brine" | "stock" | "standby";
  /** Why the last connection ended, or the last try failed. */
  cause: string | undefined;
}

export async function startUplinks(context: Context, settings: UplinkSettings, parts: UplinkParts): Promise<Uplink[]> {
  const identity = await Identity.load(context.io, settings);
  const bound = new Map<number, Upstream>();
  return settings.masters.map((address) => new Uplink(context, identity, address, parts, bound));
}

export class Uplink {
  readonly status: UplinkStatus;
  private readonly session: MasterSession;
  private readonly outbox: Outbox;
  private readonly publishes: StockPublishes;
  private readonly grains: GrainsSender | undefined;
  private readonly stopped = new AbortController();
  private upstream: Upstream | undefined;
  private lastMasterWasBrine = false;

  constructor(
    private readonly context: Context,
    identity: Identity,
    address: MasterAddress,
    private readonly parts: UplinkParts,
    /** The live links of all uplinks, by the number of their outbox. */
    private readonly bound: Map<number, Upstream>,
  ) {
    this.status = { master: address.name, state: "connecting", cause: undefined };
    this.session = new MasterSession(context, identity, address);
    this.outbox = new Outbox(context, parts.store, address.name);
    this.publishes = new StockPublishes(context, this.session, parts.receive);
    this.grains = parts.grains && new GrainsSender(context, this.session, parts.grains, this.stopped.signal);
    context.life.whenStopping(() => this.stopped.abort());
    context.life.drainUntil(() => this.upstream?.idle ?? true);
    void this.stayConnected();
  }

  private async stayConnected(): Promise<void> {
    const { io, warnings } = this.context;
    const { signal } = this.stopped;
    for (let retryMs = RETRY_MS_MIN; !signal.aborted; ) {
      let waitMs: number | undefined;
      try {
        const lastedMs = await this.connectOnce();
        // A link that ends at once, again and again, must not be retried at full speed.
        if (lastedMs > RETRY_MS_MAX) retryMs = RETRY_MS_MIN;
      } catch (error) {
        this.status.cause = messageOf(error);
        if (error instanceof NotAccepted) {
          waitMs = this.session.identity.settings.acceptance_wait_time * 1000;
          this.grains?.forget();
        }
        if (!signal.aborted)
          warnings.add("cannot join a master, and will keep trying", { ...this.status, state: undefined });
      }
      await sleep(io.clock, (waitMs || retryMs) * (0.5 + io.random.fraction() / 2), signal);
      retryMs = Math.min(2 * retryMs, RETRY_MS_MAX);
    }
  }

  /** Resolves when the connection has ended, with how long it lasted. */
  private async connectOnce(): Promise<number> {
    const { context, status, session } = this;
    // A Brine master keeps its keys. A stock one makes a new shared key at each start, and TCP subscribers need it.
    if (!this.lastMasterWasBrine) await session.signIn();
    const client = await session.connect();
    try {
      this.upstream = await this.join(client);
      const since = context.io.clock.steady();
      if (status.state !== "standby") {
        context.log.info({ master: status.master, software: status.state }, "uplink connected");
        this.parts.connected(status.master);
      }
      status.cause = await this.upstream.ended;
      if (!context.life.stopping) context.warnings.add("lost the link to a master", { ...status, state: undefined });
      return context.io.clock.steady() - since;
    } finally {
      client.connection.close("the uplink is starting over");
      this.upstream = undefined;
      status.state = "connecting";
    }
  }

  /** The offer rides on a request that a stock master answers with nil, and logs nothing about. */
  private async join(client: RequestClient): Promise<Upstream> {
    const { context, session, outbox, publishes } = this;
    const { store, relay, heartbeatSeconds } = this.parts;
    const offer = { ...greeting(context, store.id, heartbeatSeconds), relay };
    const entries = relay ? [syndicMarker(session.identity.settings.id)] : [];
    const probe = new Fields(pack({ cmd: "_syndic_return", load: entries, brine: offer }), "a request");
    client.offering = true;
    const answer = await session.ask(client, probe, HANDSHAKE_MS_MAX);
    client.offering = false;

    const expectedBrine = this.lastMasterWasBrine;
    this.lastMasterWasBrine = kindOf(answer.reply) === "map";
    if (this.lastMasterWasBrine) {
      if (new Fields(answer.reply, "a master's welcome").has("refusal")) {
        throw new Error(`the master refuses this relay: ${parse(Refusal, answer.reply, "a refusal").refusal}`);
      }
      const welcome = parse(Welcome, answer.reply, "a master's welcome");
      return this.joinBrineMaster(client, { connection: client.connection, session: answer.session, offer, welcome });
    }
    if (expectedBrine) await session.signIn();
    await this.grains?.sendTo("stock");
    const upstream = await joinStockMaster(context, client, {
      session,
      outbox,
      publishes,
      relay,
      beatMs: offer.heartbeat_ms,
      stockTops: this.parts.stockTops,
    });
    this.status.state = "stock";
    return upstream;
  }

  private async joinBrineMaster(client: RequestClient, handshake: Handshake): Promise<Upstream> {
    const { store, receive, tree } = this.parts;
    const { connection, offer, welcome } = handshake;
    // The master's heartbeats may begin, and are no longer Salt's framing.
    connection.pause();
    const number = await this.outbox.bind(welcome.store);
    // A store that has never met this master cannot know which earlier jobs have run here, so it takes none.
    const known = await store.cursor(jobsCursor(welcome));
    if (known === undefined) await store.advance(jobsCursor(welcome), welcome.last_publish);
    // The master closes a link that is silent for four heartbeats.
    await this.grains?.sendTo(welcome.store, 2 * Math.min(offer.heartbeat_ms, welcome.heartbeat_ms));

    const twin = this.bound.get(number);
    if (twin) {
      client.connection.close("another name leads to the same master");
      this.status.state = "standby";
      return { ended: twin.ended, idle: true };
    }
    if (!connection.open) throw new Error(connection.closeReason);
    const upstream = new BrineUpstream(this.context, this.outbox, handshake, known ?? welcome.last_publish, receive);
    this.bound.set(number, upstream);
    void upstream.ended.then(() => this.bound.delete(number));
    for (const part of tree && upstream.link.hasTreeLanes ? [tree.questions, tree.subtree] : []) {
      void upstream.ended.then(part.joinedMaster(upstream.link));
    }
    connection.resume();
    this.status.state = "brine";
    return upstream;
  }
}
