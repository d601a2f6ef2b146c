/** A minion that asks for its pillar, and opens it. Like a stock one, it uses a new connection each time. */
import { Cipher } from "../../src/wire/cipher.ts";
import { bytesOf, Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { Endpoint } from "./channel.ts";
import { envelopeFor, joinMaps, newNonce } from "./envelopes.ts";
import { type Identity, identityFor } from "./identities.ts";
import { Requester } from "./requester.ts";
import { Master, type Session } from "./sign-in.ts";

const REPLY_MS = 120_000;
const PLAIN = {
  cmd: "_pillar",
  ver: "2",
  grains: {},
  saltenv: null,
  pillarenv: null,
  pillar_override: {},
  extra_minion_data: {},
};

export class PillarClient {
  private constructor(
    readonly id: string,
    private readonly endpoint: Endpoint,
    private readonly identity: Identity,
    private readonly session: Session,
  ) {}

  /** `index` picks the key. */
  static async signIn(endpoint: Endpoint, id: string, index = 0): Promise<PillarClient> {
    const identity = await identityFor(index);
    const session = await new Master(endpoint).signIn(new Requester(endpoint), id, identity);
    return new PillarClient(id, endpoint, identity, session);
  }

  /** Gives the way to open the reply, which costs this side an RSA operation. The pillar is packed. */
  async askSealed(choices: object = {}): Promise<() => Promise<Buffer>> {
    const { reply } = await this.send({ ...PLAIN, ...choices });
    return async () => {
      const sealed = new Fields(reply, "a reply with pillar");
      const key = await this.identity.keys.decrypt("sha1", sealed.needBytes("key"));
      const signed = new Cipher(key.toString()).open(sealed.needBytes("pillar"));
      if (!signed) throw new Error(`the pillar of ${this.id} cannot be opened`);
      return new Fields(new Fields(signed, "a signed pillar").needBytes("data"), "a pillar").needRaw("pillar");
    };
  }

  async ask(choices: object = {}): Promise<Record<string, unknown>> {
    const open = await this.askSealed(choices);
    return unpack(await open()) as Record<string, unknown>;
  }

  /** Any other request. */
  async request(load: object): Promise<unknown> {
    const { reply, nonce } = await this.send(load);
    const opened = this.session.cipher.open(bytesOf(reply) ?? reply, nonce);
    if (!opened) throw new Error(`the master refused a request of ${this.id}`);
    return unpack(opened);
  }

  private async send(load: object): Promise<{ reply: Buffer; nonce: string }> {
    const { id, endpoint } = this;
    const nonce = newNonce();
    const packed = joinMaps(pack({ id, nonce, ts: Math.floor(Date.now() / 1000), ...load }), this.identity.proof);
    const requester = new Requester(endpoint);
    const envelope = envelopeFor(endpoint.transport, id)(this.session.cipher.seal(packed));
    const reply = await requester.askUnlessClosed(envelope, REPLY_MS);
    requester.close();
    if (!reply) throw new Error(`${id} got no reply`);
    return { reply, nonce };
  }
}
