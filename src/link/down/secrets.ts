/**
 * A master's symmetric keys. They outlive a restart: a stock TCP minion names itself once, under the shared key that
 * it has, and a return that is sent again must not cost a sign-in.
 */
import { hkdfSync } from "node:crypto";
import type { Io } from "../../io/io.ts";
import type { Store } from "../../store/store.ts";
import { Cipher, KEY_BYTES } from "../../wire/cipher.ts";

const STORED_AS = "secrets";

interface Stored {
  shared: string;
  /** Session keys are derived from these. The newest comes first; the one before it is still honoured. */
  sessions: string[];
  sessionsMadeAt: number;
}

type Needs = Pick<Io, "clock" | "random">;

const newKey = (io: Needs): string => io.random.bytes(KEY_BYTES).toString("base64");

export class Secrets {
  /** Seals publishes. */
  shared: Cipher;

  private constructor(
    private readonly io: Needs,
    private readonly store: Store,
    private stored: Stored,
  ) {
    this.shared = new Cipher(stored.shared);
  }

  static async load(io: Needs, store: Store): Promise<Secrets> {
    const text = await store.value(STORED_AS);
    if (text !== undefined) return new Secrets(io, store, JSON.parse(text));
    const stored = { shared: newKey(io), sessions: [newKey(io)], sessionsMadeAt: io.clock.now() };
    await store.setValue(STORED_AS, JSON.stringify(stored));
    return new Secrets(io, store, stored);
  }

  get sessionsAgeMs(): number {
    return this.io.clock.now() - this.stored.sessionsMadeAt;
  }

  /** The same at each sign-in, since `salt-call` signs in beside its minion. The current one comes first. */
  sessionCiphers(id: string, pem: string): [Cipher, ...Cipher[]] {
    const derive = (secret: string): Cipher => {
      const key = hkdfSync("sha256", secret, pem, `session of ${id}`, KEY_BYTES);
      return new Cipher(Buffer.from(key).toString("base64"));
    };
    return this.stored.sessions.map(derive) as [Cipher, ...Cipher[]];
  }

  /** No key is handed out before it is on disk. */
  async rotate(sessionsToo: boolean): Promise<void> {
    const { io } = this;
    const next = { ...this.stored, shared: newKey(io) };
    if (sessionsToo) {
      next.sessions = [newKey(io), ...next.sessions.slice(0, 1)];
      next.sessionsMadeAt = io.clock.now();
    }
    await this.store.setValue(STORED_AS, JSON.stringify(next));
    this.stored = next;
    this.shared = new Cipher(next.shared);
  }
}
