import { clock } from "../../src/io/clock.ts";
import { sleep } from "../../src/io/timing.ts";
import { messageOf } from "../../src/observe/message.ts";
import { bytesOf, Fields } from "../../src/wire/fields.ts";
import { packMap } from "../../src/wire/msgpack.ts";
import { envelopeOfPublish } from "../../src/wire/transport.ts";
import { Channel } from "./channel.ts";
import { newNonce, packAsStr, sealedEnvelope } from "./envelopes.ts";
import type { Identity } from "./identities.ts";
import type { Job } from "./job.ts";
import type { Ledger } from "./ledger.ts";
import { Requester } from "./requester.ts";
import type { Master, Session } from "./sign-in.ts";

const SUBSCRIBE_TO_ALL = Buffer.of(1);
const REFUSALS_MAX = 3;

export interface LinkContext {
  master: Master;
  ledger: Ledger;
  host: string;
  publishPort: number | undefined;
  replySeconds: readonly [min: number, max: number];
  tries: number;
}

/** A request's own fields: plain values, and ones that are already packed. */
export type Load = readonly [values: Record<string, unknown>, packed?: Record<string, Buffer>];

/** One minion's connections: a subscription, a request connection, and a third while it signs in. */
export class Link {
  private readonly stopping = new AbortController();
  private readonly requests: Requester;
  private readonly signIns: Requester;
  private readonly replyMs: number;
  private readonly tok: Buffer;
  private subscription: Channel | undefined;
  /** Settles with undefined only once the link is stopped. */
  private session: Promise<Session | undefined> = Promise.resolve(undefined);
  private published: Promise<void> = Promise.resolve();
  private serial = 0;
  private keyStrings = "";

  constructor(
    private readonly id: string,
    private readonly identity: Identity,
    private readonly context: LinkContext,
  ) {
    this.requests = new Requester(context.master.endpoint);
    this.signIns = new Requester(context.master.endpoint);
    const [min, max] = context.replySeconds;
    this.replyMs = 1000 * (min + Math.random() * (max - min));
    this.tok = packAsStr(identity.tok);
  }

  get stopped(): boolean {
    return this.stopping.signal.aborted;
  }

  get subscribed(): boolean {
    return this.subscription?.isReady ?? false;
  }

  /** Like a 3008 minion, it signs in again whenever its subscription closes. */
  async run(connected: () => void, receive: (job: Job) => void): Promise<void> {
    for (;;) {
      const session = await this.signInAgain(this.session);
      if (!session || this.stopped) return;
      this.serial = 0;
      const subscription = this.subscribe(session, receive);
      this.subscription = subscription;
      if (await subscription.opened) connected();
      else await this.pause();
      await subscription.ended;
    }
  }

  /** Whether the master acknowledged it. Call it for one request at a time. */
  async request([values, packed]: Load): Promise<boolean> {
    const { master, ledger, tries } = this.context;
    for (let timeouts = 0, refusals = 0; timeouts < tries && refusals <= REFUSALS_MAX; ) {
      const used = this.session;
      const session = await used;
      if (!session || this.stopped) return false;
      if (timeouts + refusals > 0) ledger.counts.resends++;
      const nonce = newNonce();
      const ts = Math.floor(Date.now() / 1000);
      const sealed = session.cipher.seal(packMap({ ...values, id: this.id, nonce, ts }, { ...packed, tok: this.tok }));
      ledger.latestBytes.request = sealed.length;
      const reply = await this.requests.ask(sealedEnvelope(master.endpoint.transport, this.id, sealed), this.replyMs);
      if (!reply) {
        timeouts++;
      } else if (session.cipher.open(bytesOf(reply) ?? reply, nonce)) {
        return true;
      } else {
        refusals++;
        void this.signInAgain(used);
      }
    }
    if (!this.stopped) ledger.counts.givenUp++;
    return false;
  }

  /** Signs in beside the session that it has, as `salt-call` does. It throws unless the master accepts. */
  async signInBeside(): Promise<void> {
    const { master } = this.context;
    await master.authenticate(new Requester(master.endpoint), this.id, this.identity, this.replyMs);
  }

  wait(ms: number): Promise<void> {
    return sleep(clock, ms, this.stopping.signal);
  }

  stop(): void {
    this.stopping.abort();
    for (const each of [this.subscription, this.requests, this.signIns]) each?.close();
  }

  private pause(): Promise<void> {
    return this.wait(100 + Math.random() * 900);
  }

  /** Those who find the same session stale share one sign-in. */
  private signInAgain(stale: Promise<Session | undefined>): Promise<Session | undefined> {
    if (this.session === stale) this.session = stale.then(() => this.signIn());
    return this.session;
  }

  private async signIn(): Promise<Session | undefined> {
    const { master, ledger } = this.context;
    while (!this.stopped) {
      try {
        const session = await master.signIn(this.signIns, this.id, this.identity);
        ledger.counts.signIns++;
        const keyStrings = session.cipher.keyString + session.shared.cipher.keyString;
        if (keyStrings !== this.keyStrings) this.serial = 0;
        this.keyStrings = keyStrings;
        return session;
      } catch (error) {
        ledger.signInFailure = messageOf(error);
        await this.pause();
      }
    }
    return undefined;
  }

  private subscribe(session: Session, receive: (job: Job) => void): Channel {
    const { host, publishPort = session.publishPort, master } = this.context;
    const { transport } = master.endpoint;
    const channel = new Channel({ address: { host, port: publishPort }, transport }, "SUB", (message) => {
      const sealed = new Fields(envelopeOfPublish(message), "a publish").needBytes("load");
      this.context.ledger.latestBytes.publish = sealed.length;
      this.published = this.published.then(() => this.openPublish(sealed, receive));
    });
    if (transport === "zeromq") {
      channel.send([], SUBSCRIBE_TO_ALL);
    } else {
      const proof = session.shared.cipher.seal(packMap({ id: this.id }, { tok: this.tok }));
      channel.send([], sealedEnvelope(transport, this.id, proof));
    }
    return channel;
  }

  private async openPublish(sealed: Buffer, receive: (job: Job) => void): Promise<void> {
    const used = this.session;
    const job = (await used)?.shared.open(sealed) ?? (await this.signInAgain(used))?.shared.open(sealed);
    if (!job) return;
    if (job.serial !== undefined && job.serial <= this.serial) {
      this.context.ledger.counts.stalePublishes++;
      return;
    }
    this.serial = job.serial ?? this.serial;
    receive(job);
  }
}
