/** The two replies that need the master's private key: to a sign-in, and to a request for pillar. */
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import type { RsaHash } from "../../io/io.ts";
import { Cipher, KEY_BYTES } from "../../wire/cipher.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack, packMap } from "../../wire/msgpack.ts";
import { checkId } from "../../wire/names.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { encryptionHash, type KeyPair, PublicKey, signingHash } from "../../wire/public-key.ts";
import { sharedKeyDigest } from "../salt-protocol.ts";
import { type Attendance, addressOf } from "./attendance.ts";
import type { Seats } from "./capacity/seats.ts";
import type { KeyAuthority, Verdict } from "./key-authority.ts";
import type { Secrets } from "./secrets.ts";
import type { Session } from "./sessions.ts";

/** Enough to keep the thread pool busy, and few enough that a publish's signature is never far back in its queue. */
const AT_ONCE = 4;
/** A stock minion logs a bare string, hangs up and tries again later. Salt's own "full" would need a signature. */
const NO_ROOM = pack("the master is at its limit on open files or max_minions");

export interface SignInParts {
  keyPair: KeyPair;
  keys: KeyAuthority;
  secrets: Secrets;
  attendance: Attendance;
  seats: Pick<Seats, "admitSignIn" | "atMaxMinions">;
  publishPort: number;
  judged(id: string, pem: string, verdict: Verdict | "full", grains: Fields | undefined): void;
}

export class SignIns {
  private readonly gate = new Gate(AT_ONCE);
  private finishedAt = Number.NEGATIVE_INFINITY;
  private readonly sharedKeySignatures = new WeakMap<Cipher, Buffer>();

  constructor(
    private readonly context: Context,
    private readonly parts: SignInParts,
  ) {}

  get lastBusyAt(): number {
    return this.gate.idle ? this.finishedAt : this.context.io.clock.steady();
  }

  signIn(load: Fields, connection: Connection): Promise<Buffer | undefined> {
    return this.gate.run(async () => {
      if (!this.isAwaited(connection)) return undefined;
      const reply = await this.answer(load, addressOf(connection));
      this.finishedAt = this.context.io.clock.steady();
      return reply;
    });
  }

  /** Pillar is sealed under a key of its own, which only this minion can read, and signed with the request's nonce. */
  sealPillar(session: Session, envelope: Fields, load: Fields, pillar: Buffer, connection: Connection) {
    const encryption = encryptionHash(envelope.text("enc_algo"));
    const signing = signingHash(envelope.text("sig_algo"));
    if (!encryption || !signing) throw new PeerError("a request for pillar names an unknown algorithm");
    return this.gate.run(async (): Promise<Buffer | undefined> => {
      if (!this.isAwaited(connection)) return undefined;
      const cipher = new Cipher(this.context.io.random.bytes(KEY_BYTES).toString("base64"));
      const key = new PublicKey(session.pem).encrypt(encryption, Buffer.from(cipher.keyString));
      const data = packMap({ key, nonce: load.needText("nonce") }, { pillar });
      const sig = await this.parts.keyPair.sign(signing, data);
      return pack({ key, pillar: cipher.seal(pack({ data, sig })) });
    });
  }

  /** A minion that gave up waiting has closed its connection. In a restart in place, the next program answers. */
  isAwaited(connection: Connection): boolean {
    return connection.open && !this.context.life.restarting;
  }

  private async answer(load: Fields, address: string): Promise<Buffer> {
    const { keys, secrets, seats } = this.parts;
    const encryption = encryptionHash(load.text("enc_algo"));
    const signing = signingHash(load.text("sig_algo"));
    if (!encryption || !signing) {
      return pack({ enc: "clear", load: { ret: encryption ? "bad sig algo" : "bad enc algo" } });
    }
    const id = checkId(load.needText("id"));
    const key = new PublicKey(load.needText("pub"));
    const nonce = load.needText("nonce");
    const token = load.bytes("token");

    const grains = load.fields("autosign_grains");
    const verdict = await seats.admitSignIn(id, address, () => keys.judge(id, key.pem, grains));
    if (!verdict && seats.atMaxMinions) this.parts.judged(id, key.pem, "full", grains);
    if (!verdict) return NO_ROOM;
    this.parts.judged(id, key.pem, verdict, grains);
    if (verdict !== "accepted") {
      const refusal = pack({ ret: verdict === "pending", nonce });
      // A minion sends a token once it has the master's key. Until then it could not check a signature.
      return token || verdict !== "pending"
        ? this.signed(refusal, signing)
        : pack({ enc: "clear", load: refusal, sig: "" });
    }

    this.parts.attendance.signedIn(id, address);
    const echo = token && { token: key.encrypt(encryption, await this.openToken(token, encryption)) };
    for (;;) {
      const { shared } = secrets;
      if (!keys.holds(id, key.pem)) throw new Error(`the key of ${id} was removed during its sign-in`);
      const [session] = secrets.sessionCiphers(id, key.pem);
      const acceptance = pack({
        enc: "pub",
        pub_key: this.parts.keyPair.public.pem,
        publish_port: this.parts.publishPort,
        aes: key.encrypt(encryption, Buffer.from(shared.keyString)),
        session: key.encrypt(encryption, Buffer.from(session.keyString)),
        ...echo,
        sig: await this.signatureOf(shared),
        nonce,
      });
      const reply = await this.signed(acceptance, signing);
      // A key that was replaced meanwhile would cost the minion its next job.
      if (shared === secrets.shared) return reply;
    }
  }

  /** A token made for another master's key gets a wrong echo, which makes the minion say that the key has changed. */
  private openToken(token: Buffer, hash: RsaHash): Promise<Buffer> {
    return this.parts.keyPair.decrypt(hash, token).catch(() => this.context.io.random.bytes(KEY_BYTES));
  }

  private async signatureOf(shared: Cipher): Promise<Buffer> {
    const signature =
      this.sharedKeySignatures.get(shared) ?? (await this.parts.keyPair.signX931(sharedKeyDigest(shared)));
    this.sharedKeySignatures.set(shared, signature);
    return signature;
  }

  private async signed(load: Buffer, hash: RsaHash): Promise<Buffer> {
    return pack({ enc: "clear", load, sig: await this.parts.keyPair.sign(hash, load) });
  }
}
