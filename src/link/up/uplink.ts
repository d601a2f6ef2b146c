/** Keeps this host connected to one master, stock or Brine. No failure is final. */
import { z } from "zod";
import type { MasterAddress } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import type { Store } from "../../store/store.ts";
import { Fields, kindOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { fingerprint } from "../../wire/public-key.ts";
import { greeting } from "../brine/greeting.ts";
import { type Compression, parse, Refusal, Welcome } from "../brine/messages.ts";
import { Asker } from "./asker.ts";
import { type BrineParts, joinBrineMaster, resumeBrineMaster } from "./brine-master.ts";
import { Delivered, GrainsSender } from "./grains-sender.ts";
import type { Identity } from "./identity.ts";
import type { JobReceiver, Upstream } from "./job-receiver.ts";
import type { Kept } from "./kept-connections.ts";
import { HANDSHAKE_MS_MAX, MasterSession, NotAccepted, SavedCredentials } from "./master-session.ts";
import { Outbox, Unsettled } from "./outbox.ts";
import type { RequestClient } from "./request-client.ts";
import type { UplinkStatus } from "./status.ts";
import { StockPublishes, Waiting } from "./stock-publishes.ts";
import { syndicMarker } from "./stock-requests.ts";
import { joinStockMaster, resumeStockMaster, type StockParts } from "./stock-upstream.ts";

export type { UplinkStatus };

const RETRY_MS_MIN = 100;
const RETRY_MS_MAX = 5000;

export interface UplinkParts {
  store: Store;
  /** Whether this host speaks for others. */
  relay: boolean;
  heartbeatSeconds: number;
  compression: Compression;
  receive: JobReceiver;
  connected(upstream: string): void;
  /** A relay reports to a Brine master with these, and humours a stock one with those. */
  tree?: BrineParts["tree"];
  stockTops?: StockParts["stockTops"];
  /** A minion's, packed. */
  grains?: Buffer;
}

const SavedUplink = z.object({
  credentials: SavedCredentials.optional(),
  brine: z.boolean(),
  publishes: z.array(Waiting),
  unsettled: Unsettled,
  grains: Delivered.optional(),
});

export class Uplink {
  readonly status: UplinkStatus;
  /** Names what it hands over in a restart in place. With another key, the next program starts over. */
  readonly key: string;
  readonly asker: Asker;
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
    private readonly bound: BrineParts["bound"],
  ) {
    this.status = { master: address.name, state: "connecting", cause: undefined };
    const { id, transport, publish_port } = identity.settings;
    const self = [parts.store.id, parts.relay, id, fingerprint(identity.keyPair.public.pem, "sha256")];
    this.key = JSON.stringify(["uplink", ...self, address.name, address.port, transport, publish_port]);
    this.session = new MasterSession(context, identity, address);
    this.asker = new Asker(context, this.session, this.status);
    this.outbox = new Outbox(context, parts.store, address.name);
    this.publishes = new StockPublishes(context, this.session, parts.receive);
    this.grains = parts.grains && new GrainsSender(context, this.session, parts.grains, this.stopped.signal);
    context.life.whenStopping(() => this.stopped.abort());
    context.life.drainUntil(() => this.upstream?.idle ?? true);
    context.handover.keep(
      this.key,
      (): z.infer<typeof SavedUplink> => ({
        credentials: this.session.save(),
        brine: this.lastMasterWasBrine,
        publishes: this.publishes.save(),
        unsettled: this.outbox.save(),
        grains: this.grains?.save(),
      }),
    );
  }

  /** Takes up what the last program has handed over, if anything. */
  async resume(kept: Kept[]): Promise<void> {
    const { context, session } = this;
    const saved = context.handover.kept(this.key, SavedUplink);
    if (!saved) return;
    if (saved.credentials) await session.restore(saved.credentials);
    // Only then does a relay know again who is connected below it.
    context.handover.whenClaimed(() => {
      for (const publish of saved.publishes) this.publishes.queue(publish);
    });
    this.outbox.restore(saved.unsettled);
    if (!session.credentials) return;
    if (saved.grains) this.grains?.restore(saved.grains);
    this.lastMasterWasBrine = saved.brine;
    this.upstream = saved.brine
      ? await resumeBrineMaster(context, this.newGreeting(), this.brineParts)
      : resumeStockMaster(context, kept, this.stockParts);
    if (this.upstream?.kind === "stock") void this.grains?.sendTo("stock");
  }

  async stayConnected(): Promise<void> {
    const { io, warnings } = this.context;
    const { signal } = this.stopped;
    for (let retryMs = RETRY_MS_MIN; !signal.aborted; ) {
      let waitMs: number | undefined;
      try {
        const lastedMs = await (this.upstream ? this.attend(this.upstream, "uplink kept") : this.connectOnce());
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
    const { session } = this;
    // A Brine master keeps its keys. A stock one makes a new shared key at each start, and TCP subscribers need it.
    if (!this.lastMasterWasBrine) await session.signIn();
    const client = await session.connect();
    try {
      return await this.attend(await this.join(client), "uplink connected");
    } finally {
      client.connection.close("the uplink is starting over");
    }
  }

  private async attend(upstream: Upstream, news: string): Promise<number> {
    const { context, status } = this;
    this.upstream = upstream;
    status.state = upstream.kind;
    try {
      const since = context.io.clock.steady();
      if (status.state !== "standby") {
        context.log.info({ master: status.master, software: status.state }, news);
        this.parts.connected(status.master);
      }
      status.cause = await upstream.ended;
      if (!context.life.stopping) context.warnings.add("lost the link to a master", { ...status, state: undefined });
      return context.io.clock.steady() - since;
    } finally {
      this.upstream = undefined;
      status.state = "connecting";
      this.asker.hangUp(`the link to ${status.master} has ended`);
    }
  }

  private get stockParts(): StockParts {
    const { key, session, outbox, publishes } = this;
    const { relay, stockTops } = this.parts;
    return { key, session, outbox, publishes, relay, beatMs: this.newGreeting().heartbeat_ms, stockTops };
  }

  private get brineParts(): BrineParts {
    const { outbox, grains, bound } = this;
    return { outbox, grains, bound, receive: this.parts.receive, tree: this.parts.tree };
  }

  private newGreeting() {
    const { store, heartbeatSeconds, compression } = this.parts;
    return greeting(this.context, store.id, heartbeatSeconds, compression);
  }

  /** The offer rides on a request that a stock master answers with nil, and logs nothing about. */
  private async join(client: RequestClient): Promise<Upstream> {
    const { context, session } = this;
    const { relay } = this.parts;
    const offer = { ...this.newGreeting(), relay };
    const entries = relay ? [syndicMarker(session.identity.settings.id)] : [];
    const probe = new Fields(pack({ cmd: "_syndic_return", load: entries, brine: offer }), "a request");
    client.offering = true;
    const answer = await session.ask(client, probe, HANDSHAKE_MS_MAX);
    client.offering = false;

    const expectedBrine = this.lastMasterWasBrine;
    this.lastMasterWasBrine = kindOf(answer.reply) === "map";
    if (this.lastMasterWasBrine) {
      if (new Fields(answer.reply, "a master's welcome").has("refusal")) {
        const { refusal } = parse(Refusal, answer.reply, "a refusal");
        throw new Error(`the master refuses this ${relay ? "relay" : "minion"}: ${refusal}`);
      }
      const welcome = parse(Welcome, answer.reply, "a master's welcome");
      const handshake = { connection: client.connection, session: answer.session, offer, welcome };
      return joinBrineMaster(context, handshake, this.brineParts);
    }
    if (expectedBrine) await session.signIn();
    await this.grains?.sendTo("stock");
    return joinStockMaster(context, client, this.stockParts);
  }
}
