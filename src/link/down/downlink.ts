/** Everything below a master: who the peers are, their requests, and the way of a publish to the stock ones. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Store } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import type { KeyPair } from "../../wire/public-key.ts";
import { loadKeyPair } from "../key-pair.ts";
import type { Attendance } from "./attendance.ts";
import { BrinePeers, type PeerHandlers } from "./brine-peers.ts";
import { FileShares } from "./capacity/file-shares.ts";
import { type SeatParts, Seats } from "./capacity/seats.ts";
import { Turnstile } from "./capacity/turnstile.ts";
import { freshness } from "./freshness.ts";
import type { KeyAuthority, Verdict } from "./key-authority.ts";
import { Pings } from "./pings.ts";
import { PublishSealer } from "./publish-sealer.ts";
import { RequestConnection } from "./request-connection.ts";
import { Rotation } from "./rotation.ts";
import { type Commands, Router } from "./router.ts";
import { Secrets } from "./secrets.ts";
import type { SenderParts } from "./sender.ts";
import { Sessions } from "./sessions.ts";
import { SignIns } from "./sign-ins.ts";
import type { Audience } from "./subscriber.ts";
import { Subscribers } from "./subscribers.ts";

export interface DownlinkHooks extends PeerHandlers {
  judged(id: string, pem: string, verdict: Verdict | "full", grains: Fields | undefined): void;
  rotated(): void;
}

export interface DownlinkParts {
  store: Store;
  keys: KeyAuthority;
  presence: SeatParts["presence"] & { readonly attendance: Attendance };
  relays: SeatParts["relays"];
}

export class Downlink {
  readonly rotation: Rotation;
  readonly peers: BrinePeers;
  readonly subscribers: Subscribers;
  readonly seats: Seats;
  private readonly sessions: Sessions;
  private readonly signIns: SignIns;
  private readonly sealer: PublishSealer;
  private readonly watching: SenderParts;

  private constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    keyPair: KeyPair,
    private readonly secrets: Secrets,
    shares: FileShares,
    { store, keys, presence, relays }: DownlinkParts,
    hooks: DownlinkHooks,
  ) {
    const { publish_port: publishPort, publish_session, brine } = settings;
    const { attendance } = presence;
    const counts = { subscriptions: () => this.subscribers.connected.count, links: () => this.peers.count };
    const seats = new Seats(context, shares, { presence, keys, relays, ...counts }, settings.max_minions);
    this.seats = seats;
    this.watching = { attendance, pings: new Pings(context, brine.heartbeat_seconds) };
    this.sealer = new PublishSealer(keyPair, settings);
    this.sessions = new Sessions(keys, secrets, freshness(context, settings.request_server_ttl));
    this.signIns = new SignIns(context, {
      keyPair,
      keys,
      secrets,
      attendance,
      seats,
      publishPort,
      judged: hooks.judged,
    });
    this.peers = new BrinePeers(context, { store, keys, seats, brine }, hooks);
    this.subscribers = new Subscribers(context, { ...this.watching, identify: (sealed) => this.identify(sealed) });
    this.rotation = new Rotation(context, secrets, this.signIns, (sessionsToo) => {
      if (sessionsToo) this.sessions.forgetAll();
      context.log.info("the shared key has changed");
      hooks.rotated();
    });
    if (publish_session <= 0) return;
    context.life.every(Math.min(60, publish_session) * 500, () => {
      if (secrets.sessionsAgeMs >= publish_session * 1000 && !this.rotation.pending) void this.rotation.request(true);
    });
  }

  static async open(
    context: Context,
    settings: MasterSettings,
    parts: DownlinkParts,
    hooks: DownlinkHooks,
  ): Promise<Downlink> {
    const keyPair = await loadKeyPair(context.io, settings, "master");
    const secrets = await Secrets.load(context.io, parts.store);
    return new Downlink(context, settings, keyPair, secrets, await FileShares.open(context), parts, hooks);
  }

  /** Both ports serve both transports. */
  listen(commands: Commands): void {
    const { context, settings, sessions, signIns, peers } = this;
    const router = new Router(context, { sessions, signIns, peers }, commands);
    context.life.drainUntil(() => router.inFlight.count === 0);
    RequestConnection.resumeAll(context, router, this.watching);
    context.listen({ host: settings.interface, port: settings.publish_port }, (connection) => {
      if (this.seats.admitsSubscriber(connection)) this.subscribers.accept(connection);
    });
    const listener = context.listen({ host: settings.interface, port: settings.ret_port }, (connection) => {
      connection.protocol = new RequestConnection(context, connection, router, this.watching);
      turnstile.entered();
    });
    const turnstile = new Turnstile(context, this.seats, listener);
  }

  /** Seals and signs `load` once, for all stock subscribers. Says whether that was done before the deadline. */
  async broadcast(load: Buffer, deadline: number, audience: Audience): Promise<boolean> {
    const envelope = await this.sealer.seal(load, await this.rotation.keyForPublish(deadline));
    if (this.context.io.clock.steady() >= deadline) return false;
    this.subscribers.send(envelope, audience);
    return true;
  }

  /** For a load that will probably be the next to be broadcast. */
  anticipate(load: Buffer): void {
    this.sealer.anticipate(load, this.secrets.shared);
  }

  /** For an id whose key is no longer accepted. */
  expel(id: string): void {
    this.sessions.forget(id);
    this.peers.expel(id);
  }

  private async identify(sealed: Buffer): Promise<string | undefined> {
    const plain = this.secrets.shared.open(sealed);
    if (!plain) return undefined;
    const load = new Fields(plain, "a subscriber's first message");
    const session = await this.sessions.find(load.text("id") ?? "");
    return session && this.sessions.proves(session, load) ? session.id : undefined;
  }
}
