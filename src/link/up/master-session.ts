/** Signing in to one master, and sealing requests with what that gives. */
import { z } from "zod";
import type { MasterAddress } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { RsaHash } from "../../io/io.ts";
import { Cipher } from "../../wire/cipher.ts";
import { bytesOf, Fields, kindOf, textOf } from "../../wire/fields.ts";
import { pack, packMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { encryptionHash, PublicKey, signingHash } from "../../wire/public-key.ts";
import { PROTOCOL_VERSION } from "../salt-protocol.ts";
import type { Errand } from "./errand.ts";
import type { Identity } from "./identity.ts";
import { RequestClient } from "./request-client.ts";

/** Short enough that a master which accepts and stays silent is left well within half a minute. */
export const HANDSHAKE_MS_MAX = 15_000;
/** A publish may wait in a socket while a sign-in for another reason brings a newer key. */
const SHARED_KEYS_KEPT = 3;

export interface Credentials {
  masterKey: PublicKey;
  session: Cipher;
  /** The newest first. */
  shared: [Cipher, ...Cipher[]];
  publishPort: number;
}

export const SavedCredentials = z.object({
  masterKey: z.string(),
  session: z.string(),
  shared: z.tuple([z.string()], z.string()),
  publishPort: z.number(),
});
type SavedCredentials = z.infer<typeof SavedCredentials>;

/** The master has answered, and the key is pending or rejected. */
export class NotAccepted extends Error {
  override readonly name = "NotAccepted";
}

/** The master answers even a new session's request in the clear: it cannot open it, or cannot decode it. */
export class Unreadable extends PeerError {}

export class MasterSession {
  credentials: Credentials | undefined;
  private signingIn: Promise<Credentials> | undefined;

  constructor(
    private readonly context: Context,
    readonly identity: Identity,
    readonly address: MasterAddress,
  ) {}

  save(): SavedCredentials | undefined {
    if (!this.credentials) return undefined;
    const { masterKey, session, shared, publishPort } = this.credentials;
    const [newest, ...earlier] = shared;
    return {
      masterKey: masterKey.pem,
      session: session.keyString,
      shared: [newest.keyString, ...earlier.map(({ keyString }) => keyString)],
      publishPort,
    };
  }

  /** Leaves the session without credentials if the master's key is no longer trusted. */
  async restore({ session, shared: [newest, ...earlier], publishPort, ...saved }: SavedCredentials): Promise<void> {
    const masterKey = new PublicKey(saved.masterKey);
    if (!(await this.identity.stillTrusts(masterKey))) return;
    const shared: Credentials["shared"] = [new Cipher(newest), ...earlier.map((key) => new Cipher(key))];
    this.credentials = { masterKey, session: new Cipher(session), shared, publishPort };
  }

  connect(replyBytesMax?: number): Promise<RequestClient> {
    const { context } = this;
    const { transport } = this.identity.settings;
    return context.connections.connect(
      this.address,
      (connection) => new RequestClient(context, connection, transport, replyBytesMax),
    );
  }

  /** Callers that overlap share one sign-in. */
  signIn(): Promise<Credentials> {
    this.signingIn ??= this.requestCredentials().finally(() => {
      this.signingIn = undefined;
    });
    return this.signingIn;
  }

  /** Resolves to the packed reply, and the key that sealed it. If the master has another key by now, it signs in. */
  async ask(
    client: RequestClient,
    load: Fields,
    timeoutMs: number,
    errand?: Errand,
  ): Promise<{ reply: Buffer; session: Cipher }> {
    for (const stale of [false, true]) {
      const { answer, session, nonce } = await this.send(client, load, timeoutMs, stale, errand);
      const reply = openAnswer(answer, session, nonce);
      if (reply) return { reply, session };
    }
    throw new Unreadable("the master refuses a request even after a new sign-in");
  }

  /** The pillar comes under a key of its own. It is not opened, since nothing here reads one. */
  async askForPillar(load: Fields, timeoutMs: number): Promise<void> {
    const client = await this.connect(this.context.budget.messageBytesMax);
    try {
      for (const stale of [false, true]) {
        const { answer } = await this.send(client, load, timeoutMs, stale);
        if (kindOf(answer) === "map" && new Fields(answer, "a pillar").has("key")) return;
      }
      throw new Unreadable("the master gives no pillar even after a new sign-in");
    } finally {
      client.connection.close("the request for pillar is over");
    }
  }

  private async send(client: RequestClient, load: Fields, timeoutMs: number, signInFirst: boolean, errand?: Errand) {
    const { clock, random } = this.context.io;
    const { id, encryption_algorithm: enc_algo, signing_algorithm: sig_algo } = this.identity.settings;
    const { session } = (signInFirst ? undefined : this.credentials) ?? (await this.signIn());
    const nonce = random.bytes(16).toString("hex");
    const proof = { id, nonce, ts: Math.floor(clock.now() / 1000), tok: this.identity.token };
    const packedProof = Object.fromEntries(Object.entries(proof).map(([key, value]) => [key, pack(value)]));
    const sealed = session.seal(load.rewrite([], packedProof));
    const envelope = pack({ enc: "aes", load: sealed, version: PROTOCOL_VERSION, id, enc_algo, sig_algo });
    const ticket = errand && { key: session.keyString, nonce, errand };
    return { answer: await client.ask(envelope, timeoutMs, ticket), session, nonce };
  }

  /** No `token` is sent: the signature over our nonce proves the master's key, and costs it one operation less. */
  private async requestCredentials(): Promise<Credentials> {
    const { keyPair, settings } = this.identity;
    const { id, encryption_algorithm: enc_algo, signing_algorithm: sig_algo } = settings;
    const nonce = this.context.io.random.bytes(16).toString("hex");
    const load = pack({ cmd: "_auth", id, pub: keyPair.public.pem, nonce, enc_algo, sig_algo });
    const client = await this.connect();
    const answer = await client
      .ask(packMap({ enc: "clear", version: PROTOCOL_VERSION }, { load }), HANDSHAKE_MS_MAX)
      .finally(() => client.connection.close("the sign-in is over"));

    const { signed, signature, reply } = readReply(answer);
    const masterKey = new PublicKey(reply.needText("pub_key"));
    if (!masterKey.verify(signingHash(sig_algo) as RsaHash, signed, signature) || reply.text("nonce") !== nonce) {
      throw new PeerError("the reply to the sign-in is not signed for this request");
    }
    await this.identity.trust(masterKey);

    const cipherIn = async (field: string): Promise<Cipher> =>
      new Cipher((await keyPair.decrypt(encryptionHash(enc_algo) as RsaHash, reply.needBytes(field))).toString());
    const [shared, session] = await Promise.all([cipherIn("aes"), cipherIn("session")]);
    const earlier = this.credentials?.shared.filter(({ keyString }) => keyString !== shared.keyString) ?? [];
    this.credentials = {
      masterKey,
      session,
      shared: [shared, ...earlier.slice(0, SHARED_KEYS_KEPT - 1)],
      publishPort: settings.publish_port ?? Number(reply.value("publish_port")),
    };
    return this.credentials;
  }
}

/** Anything unsealed, even nil, could have come from anyone. */
export function openAnswer(answer: Buffer, session: Cipher, nonce: string): Buffer | undefined {
  const sealed = bytesOf(answer);
  return sealed && session.open(sealed, nonce);
}

/** A refusal is not verified, since all that follows from one is another try. */
function readReply(answer: Buffer): { signed: Buffer; signature: Buffer; reply: Fields } {
  const text = textOf(answer);
  if (text && text !== "bad load") throw new NotAccepted(`the master refuses the sign-in: ${text.slice(0, 100)}`);
  if (kindOf(answer) !== "map") throw new PeerError("the master cannot read the sign-in; see its log");
  const outer = new Fields(answer, "the reply to the sign-in");
  const signed = outer.bytes("load") ?? outer.needRaw("load");
  const reply = new Fields(signed, "the reply to the sign-in");
  if (!reply.has("ret")) return { signed, signature: outer.needBytes("sig"), reply };
  const ret = reply.value("ret");
  if (ret === true) throw new NotAccepted("this host's key waits to be accepted");
  if (ret === false) throw new NotAccepted("this host's key is rejected, or its id has another key");
  throw new NotAccepted(`the master refuses the sign-in: ${String(ret).slice(0, 100)}`);
}
