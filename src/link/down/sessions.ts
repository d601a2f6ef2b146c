/** Who sent a sealed request. A session needs no sign-in since the last start: its key is derived again. */
import type { Cipher } from "../../wire/cipher.ts";
import { Fields } from "../../wire/fields.ts";
import type { Sliced } from "../../wire/parts.ts";
import { PublicKey } from "../../wire/public-key.ts";
import { TOKEN_MESSAGE } from "../salt-protocol.ts";
import type { KeyAuthority } from "./key-authority.ts";
import type { Secrets } from "./secrets.ts";

export interface Session {
  readonly id: string;
  readonly pem: string;
  readonly ciphers: readonly Cipher[];
  /** The peer's proof of its private key never changes, so it is verified once and compared after that. */
  token: Buffer | undefined;
}

export interface Opened {
  session: Session;
  /** The key that the reply must use. */
  cipher: Cipher;
  load: Fields;
}

export class Sessions {
  private readonly byId = new Map<string, Session>();

  constructor(
    private readonly keys: KeyAuthority,
    private readonly secrets: Secrets,
    private readonly isFresh: (load: Fields, id: string) => boolean,
  ) {}

  /** Gives no promise when the session is at hand, which is nearly always. */
  find(id: string): Session | undefined | Promise<Session | undefined> {
    return this.byId.get(id) ?? (this.keys.has(id) ? this.load(id) : undefined);
  }

  /** Undefined unless `sealed` is under the session's key, names and proves the same id, and is not too old. */
  open(session: Session, sealed: Buffer): Opened | undefined {
    for (const cipher of session.ciphers) {
      const plain = cipher.open(sealed);
      if (plain) return this.check(session, cipher, plain);
    }
    return undefined;
  }

  *openInSlices(session: Session, sealed: Buffer): Sliced<Opened | undefined> {
    for (const cipher of session.ciphers) {
      const plain = yield* cipher.openInSlices(sealed);
      if (plain) return this.check(session, cipher, plain);
    }
    return undefined;
  }

  proves(session: Session, load: Fields): boolean {
    const token = load.bytes("tok");
    if (!token) return false;
    if (session.token?.equals(token)) return true;
    if (!new PublicKey(session.pem).verifyX931(TOKEN_MESSAGE, token)) return false;
    session.token = Buffer.from(token);
    return true;
  }

  forget(id: string): void {
    this.byId.delete(id);
  }

  forgetAll(): void {
    this.byId.clear();
  }

  private check(session: Session, cipher: Cipher, plain: Buffer): Opened | undefined {
    const load = new Fields(plain, "a request");
    const isOwn = load.text("id") === session.id && this.proves(session, load);
    return isOwn && this.isFresh(load, session.id) ? { session, cipher, load } : undefined;
  }

  private async load(id: string): Promise<Session | undefined> {
    const pem = await this.keys.acceptedKey(id);
    if (pem === undefined || !this.keys.holds(id, pem)) return undefined;
    const create = (): Session => ({
      id,
      pem,
      ciphers: this.secrets.sessionCiphers(id, pem),
      token: undefined,
    });
    return this.byId.getOrInsertComputed(id, create);
  }
}
