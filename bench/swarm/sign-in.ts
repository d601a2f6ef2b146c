import { randomBytes } from "node:crypto";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { Fields, kindOf } from "../../src/wire/fields.ts";
import { packMap } from "../../src/wire/msgpack.ts";
import { PublicKey } from "../../src/wire/public-key.ts";
import type { Endpoint } from "./channel.ts";
import { ALGORITHMS, clearEnvelope, newNonce, packOuterBytes } from "./envelopes.ts";
import type { Identity } from "./identities.ts";
import { SharedKey } from "./job.ts";
import type { Requester } from "./requester.ts";

const SIGN_IN_TIMEOUT_MS = 5_000;

export class KeyPending extends Error {}

export interface Session {
  cipher: Cipher;
  shared: SharedKey;
  publishPort: number;
}

function refusalOf(ret: unknown): Error {
  const message = `the key is not accepted (ret: ${ret})`;
  if (ret === true) return new KeyPending(message);
  return new Error(ret === false ? `${message}: it is rejected, or the master has another under this id` : message);
}

/** What a swarm knows of its master. The first reply pins the key, and every later sign-in carries a token. */
export class Master {
  private key: PublicKey | undefined;
  /** By the signature that comes with each, which spares the swarm one private-key operation in every sign-in. */
  private readonly sharedKeys = new Map<string, Promise<SharedKey>>();
  private readonly token = Buffer.from(randomBytes(KEY_BYTES).toString("base64"));

  constructor(readonly endpoint: Endpoint) {}

  /** One try. It throws unless the key is accepted, and gives the master's reply, whose keys are still encrypted. */
  async authenticate(requester: Requester, id: string, { keys }: Identity, timeoutMs: number): Promise<Fields> {
    const nonce = newNonce();
    const token = this.key && packOuterBytes(this.endpoint.transport, this.key.encrypt("sha1", this.token));
    const load = packMap({ cmd: "_auth", id, nonce, pub: keys.public.pem, ...ALGORITHMS }, token ? { token } : {});
    const reply = await requester.askUnlessClosed(clearEnvelope(load), timeoutMs);
    requester.close();
    if (!reply || kindOf(reply) !== "map")
      throw new Error("no answer to a sign-in; check the address, the port and the transport");

    const envelope = new Fields(reply, "a sign-in reply");
    const grant = envelope.fields("load") ?? new Fields(envelope.needBytes("load"), "a sign-in reply");
    if (!grant.has("aes")) throw refusalOf(grant.value("ret"));
    this.key ??= new PublicKey(grant.needText("pub_key"));
    if (!this.key.verify("sha1", grant.packed, envelope.needBytes("sig")) || grant.text("nonce") !== nonce) {
      throw new Error("a sign-in reply has the wrong signature or nonce");
    }
    return grant;
  }

  async signIn(requester: Requester, id: string, identity: Identity): Promise<Session> {
    const grant = await this.authenticate(requester, id, identity, SIGN_IN_TIMEOUT_MS);
    const { keys } = identity;
    const decrypt = async (field: string) => (await keys.decrypt("sha1", grant.needBytes(field))).toString();
    const signature = grant.needBytes("sig").toString("latin1");
    const shared = await this.sharedKeys.getOrInsertComputed(
      signature,
      async () => new SharedKey(await decrypt("aes")),
    );
    return { shared, cipher: new Cipher(await decrypt("session")), publishPort: Number(grant.number("publish_port")) };
  }
}
