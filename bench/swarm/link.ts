import { clock } from "../../src/io/clock.ts";
import { sleep } from "../../src/io/timing.ts";
import { bytesOf, Fields, kindOf } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { PeerError } from "../../src/wire/peer-error.ts";
import { envelopeOfPublish } from "../../src/wire/transport.ts";
import { Channel } from "./channel.ts";
import { Credentials, pause } from "./credentials.ts";
import { envelopeFor, joinMaps, newNonce } from "./envelopes.ts";
import type { Identity } from "./identities.ts";
import type { Job } from "./job.ts";
import type { Ledger } from "./ledger.ts";
import { Requester } from "./requester.ts";
import type { Master, Session } from "./sign-in.ts";

const SUBSCRIBE_TO_ALL = Buffer.of(1);
const REFUSALS_MAX = 3;
const PILLAR_REPLY_MS = 60_000;

export interface LinkContext {
  master: Master;
  ledger: Ledger;
  host: string;
  publishPort: number | undefined;
  replySeconds: readonly [min: number, max: number];
  tries: number;
}

/** A connection for requests, how long to wait on it, and how to tell a reply from a refusal. */
interface Line {
  requester: Requester;
  replyMs: number;
  accepts(reply: Buffer, session: Session, nonce: string): boolean;
}

const isSealedReply: Line["accepts"] = (reply, { cipher }, nonce) =>
  Boolean(cipher.open(bytesOf(reply) ?? reply, nonce));

/** Pillar is left sealed, since opening it would cost a private-key operation that the master cannot see. */
const isPillar: Line["accepts"] = (reply) => kindOf(reply) === "map" && new Fields(reply, "pillar").has("pillar");

/** One minion's connections: a subscription, a request connection, and a third while it signs in or gets pillar. */
export class Link {
  readonly credentials: Credentials;
  private readonly stopping = new AbortController();
  private readonly line: Line;
  private readonly envelope: (sealed: Buffer) => Buffer;
  private pillarRequester: Requester | undefined;
  private subscription: Channel | undefined;
  private published: Promise<void> = Promise.resolve();

  constructor(
    private readonly id: string,
    private readonly identity: Identity,
    private readonly context: LinkContext,
  ) {
    const { endpoint } = context.master;
    const [min, max] = context.replySeconds;
    const replyMs = 1000 * (min + Math.random() * (max - min));
    this.line = { requester: new Requester(endpoint), replyMs, accepts: isSealedReply };
    this.envelope = envelopeFor(endpoint.transport, id);
    this.credentials = new Credentials(id, identity, context, this.stopping.signal);
  }

  get stopped(): boolean {
    return this.stopping.signal.aborted;
  }

  get subscribed(): boolean {
    return this.subscription?.isReady ?? false;
  }

  /** Like a 3008 minion, it signs in again whenever its subscription closes. */
  async run(connected: () => void, receive: (job: Job) => void): Promise<void> {
    const { credentials } = this;
    let session = (await credentials.session) ?? (await credentials.renew(credentials.session));
    for (; session && !this.stopped; session = await credentials.renew(credentials.session)) {
      credentials.serial = 0;
      const subscription = this.subscribe(session, receive);
      this.subscription = subscription;
      if (await subscription.opened) {
        connected();
      } else {
        this.context.ledger.signInFailure = `cannot subscribe on port ${this.context.publishPort ?? session.publishPort}`;
        await pause(this.stopping.signal);
      }
      await subscription.ended;
    }
  }

  /** Sends the entries of these packed maps, and tells whether the master took them. One request at a time. */
  async request(maps: Buffer[], job?: Job, { requester, replyMs, accepts } = this.line): Promise<boolean> {
    const { ledger, tries } = this.context;
    for (let timeouts = 0, refusals = 0; timeouts < tries && refusals <= REFUSALS_MAX; ) {
      const used = this.credentials.session;
      const session = await used;
      if (!session || this.stopped) return false;
      if (timeouts + refusals > 0) ledger.noteSetback("resends", job);
      const nonce = newNonce();
      const own = pack({ id: this.id, nonce, ts: Math.floor(Date.now() / 1000) });
      const sealed = session.cipher.seal(joinMaps(...maps, own, this.identity.proof));
      ledger.latestBytes.request = sealed.length;
      const reply = await requester.ask(this.envelope(sealed), replyMs);
      if (!reply) {
        timeouts++;
      } else if (accepts(reply, session, nonce)) {
        return true;
      } else {
        refusals++;
        void this.credentials.renew(used);
      }
    }
    if (!this.stopped) ledger.noteSetback("givenUp", job);
    return false;
  }

  /** On a connection of its own, as a stock minion asks. */
  async requestPillar(grains: object): Promise<void> {
    const requester = new Requester(this.context.master.endpoint);
    this.pillarRequester = requester;
    const choices = { saltenv: null, pillarenv: null, pillar_override: {}, extra_minion_data: {}, ver: "2" };
    const line = { requester, replyMs: PILLAR_REPLY_MS, accepts: isPillar };
    await this.request([pack({ cmd: "_pillar", grains, ...choices })], undefined, line);
    requester.close();
    this.pillarRequester = undefined;
  }

  signInBeside(): Promise<void> {
    return this.credentials.signInBeside(this.line.replyMs);
  }

  wait(ms: number): Promise<void> {
    return sleep(clock, ms, this.stopping.signal);
  }

  stop(): void {
    this.stopping.abort();
    for (const each of [this.subscription, this.line.requester, this.pillarRequester, this.credentials]) each?.close();
  }

  private subscribe(session: Session, receive: (job: Job) => void): Channel {
    const { host, publishPort = session.publishPort, master, ledger } = this.context;
    const { transport } = master.endpoint;
    const channel = new Channel({ address: { host, port: publishPort }, transport }, "SUB", (message) => {
      const sealed = new Fields(envelopeOfPublish(message), "a publish").needBytes("load");
      ledger.latestBytes.publish = sealed.length;
      this.published = this.published.then(() => this.openPublish(sealed, receive));
    });
    if (transport === "zeromq") channel.send([], SUBSCRIBE_TO_ALL);
    else
      channel.send([], this.envelope(session.shared.cipher.seal(joinMaps(pack({ id: this.id }), this.identity.proof))));
    return channel;
  }

  private async openPublish(sealed: Buffer, receive: (job: Job) => void): Promise<void> {
    const { credentials } = this;
    const used = credentials.session;
    try {
      const job = (await used)?.shared.open(sealed) ?? (await credentials.renew(used))?.shared.open(sealed);
      if (!job) return;
      if (job.serial !== undefined && job.serial <= credentials.serial) {
        this.context.ledger.counts.stalePublishes++;
        return;
      }
      credentials.serial = job.serial ?? credentials.serial;
      receive(job);
    } catch (error) {
      // A stock minion too passes over a publish that is no job.
      if (!(error instanceof PeerError)) throw error;
    }
  }
}
