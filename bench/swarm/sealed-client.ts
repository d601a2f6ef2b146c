import { Cipher } from "../../src/wire/cipher.ts";
import { bytesOf, Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import { LOOPBACK } from "../../test/support/ports.ts";
import type { Endpoint } from "./channel.ts";
import { envelopeFor, joinMaps, newNonce } from "./envelopes.ts";
import { type Identity, identityFor } from "./identities.ts";
import { Requester } from "./requester.ts";
import { Master } from "./sign-in.ts";

const REPLY_MS_MAX = 240_000;
const SIGN_IN_TRIES = 20;

/** Opens a reply, which for pillar costs a private-key operation. Gives it packed. */
export type Reply = () => Promise<Buffer>;

export class NoReply extends Error {}

export const endpointOf = ({ retPort, transport }: MasterHost): Endpoint => ({
  address: { host: LOOPBACK, port: retPort },
  transport,
});

/** A minion that only makes requests, and takes no jobs. */
export class SealedClient {
  private constructor(
    readonly id: string,
    private readonly endpoint: Endpoint,
    private readonly identity: Identity,
    private readonly cipher: Cipher,
  ) {}

  /** One try. `index` picks the key. */
  static async at(endpoint: Endpoint, id: string, index = 0): Promise<SealedClient> {
    const identity = await identityFor(index);
    const { cipher } = await new Master(endpoint).signIn(new Requester(endpoint), id, identity);
    return new SealedClient(id, endpoint, identity, cipher);
  }

  /** A stock master listens before its workers are ready, so this tries again. */
  static async signIn(host: MasterHost, id: string, index = 0): Promise<SealedClient> {
    for (let tries = 1; ; tries++) {
      try {
        return await SealedClient.at(endpointOf(host), id, index);
      } catch (error) {
        if (tries === SIGN_IN_TRIES) throw error;
      }
    }
  }

  connect(): Requester {
    return new Requester(this.endpoint);
  }

  /** An `id` in the load is left as it is. */
  async send(requester: Requester, load: Buffer): Promise<Reply> {
    const fields = new Fields(load, "a request");
    const nonce = newNonce();
    const own = pack({ ...(!fields.has("id") && { id: this.id }), nonce, ts: Math.floor(Date.now() / 1000) });
    const sealed = this.cipher.seal(joinMaps(load, own, this.identity.proof));
    const reply = await requester.askUnlessClosed(envelopeFor(this.endpoint.transport, this.id)(sealed), REPLY_MS_MAX);
    if (!reply) throw new NoReply(`${this.id} got no reply to ${fields.text("cmd")}`);
    return async () => {
      const bytes = bytesOf(reply);
      const opened = bytes ? this.cipher.open(bytes, nonce) : await this.openPillar(new Fields(reply, "a pillar"));
      if (!opened) throw new Error(`${this.id} cannot open a reply`);
      return opened;
    };
  }

  /** On a connection of its own, which is closed if `giveUp` resolves. */
  sendAlone(load: Buffer, giveUp?: Promise<unknown>): Promise<Reply> {
    const requester = this.connect();
    void giveUp?.then(() => requester.close());
    return this.send(requester, load).finally(() => requester.close());
  }

  /** Gives the packed reply. */
  async request(load: object): Promise<Buffer> {
    const open = await this.sendAlone(pack(load));
    return open();
  }

  async ask(cmd: string, load: object = {}): Promise<unknown> {
    return unpack(await this.request({ cmd, saltenv: "base", ...load }));
  }

  /** The text of a file, or undefined if the master has none. */
  async download(path: string, saltenv = "base"): Promise<string | undefined> {
    for (let whole = Buffer.alloc(0); ; ) {
      const chunk = new Fields(await this.request({ cmd: "_serve_file", saltenv, path, loc: whole.length }), "a chunk");
      if (chunk.needBytes("data").length === 0) return chunk.text("dest") ? whole.toString() : undefined;
      whole = Buffer.concat([whole, chunk.needBytes("data")]);
    }
  }

  private async openPillar(reply: Fields): Promise<Buffer | undefined> {
    const key = await this.identity.keys.decrypt("sha1", reply.needBytes("key"));
    const signed = new Cipher(key.toString()).open(reply.needBytes("pillar"));
    return signed && new Fields(new Fields(signed, "a pillar").needBytes("data"), "a pillar").needRaw("pillar");
  }
}
