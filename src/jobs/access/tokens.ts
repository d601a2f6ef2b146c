/** Tokens are kept by their hashes, so a copy of the store signs nobody in. */
import { createHash, createHmac } from "node:crypto";
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { isSameSecret } from "./passwords.ts";
import { Refused } from "./refused.ts";

const KIND = "token";
const TOKEN_BYTES = 32;
const TOKENS_MAX = 100_000;
const SWEEP_MS = 600_000;

/** Times are in seconds on the wall clock, as Salt's tools expect. `seal` ties it to the password that earned it. */
const Kept = z.object({
  name: z.string(),
  eauth: z.string(),
  start: z.number(),
  expire: z.number(),
  seal: z.string(),
  /** As the module gave them at the sign-in. */
  groups: z.array(z.string()).optional(),
  /** With `keep_acl_in_token`. Null if the module left the rules to the config. */
  auth_list: z.array(z.unknown()).nullish(),
});

export type Token = Omit<z.infer<typeof Kept>, "seal"> & { token: string };
export type FindSecret = (eauth: string, name: string) => Promise<string | undefined>;

const nameOf = (token: string): string => createHash("sha256").update(token).digest("hex");
const sealOf = (token: string, secret: string): string => createHmac("sha256", token).update(secret).digest("hex");

export class Tokens {
  private count = 0;

  constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly lifeSeconds: number,
  ) {}

  keepSwept(): void {
    const { life } = this.context;
    const sweeping = life.pump("removing expired tokens", () => this.sweep().then(() => false));
    life.every(SWEEP_MS, () => sweeping.wake());
    sweeping.wake();
  }

  async make(holder: Omit<Token, "token" | "start" | "expire">, secret: string): Promise<Token> {
    const { clock, random } = this.context.io;
    if (this.count >= TOKENS_MAX) throw new Refused(`${TOKENS_MAX} tokens are in use; use one again, or wait`);
    this.count++;
    const token = random.bytes(TOKEN_BYTES).toString("hex");
    const start = clock.now() / 1000;
    const facts = { ...holder, start, expire: start + this.lifeSeconds };
    await this.store.putRecords(KIND, [[nameOf(token), pack({ ...facts, seal: sealOf(token, secret) })]]);
    return { token, ...facts };
  }

  /** Undefined for one that is unknown or has expired, or whose user is gone or has another password now. */
  async find(token: string, findSecret: FindSecret): Promise<Token | undefined> {
    const [record] = (await this.store.records(KIND, [nameOf(token)], { items: 1, bytes: 1 })).records;
    const kept = record && this.unlessExpired(record[1]);
    if (!kept) return undefined;
    const { seal, ...facts } = kept;
    const secret = await findSecret(facts.eauth, facts.name);
    return secret !== undefined && isSameSecret(seal, sealOf(token, secret)) ? { token, ...facts } : undefined;
  }

  private unlessExpired(value: Buffer): z.infer<typeof Kept> | undefined {
    const { data } = Kept.safeParse(unpack(value));
    return data && data.expire * 1000 > this.context.io.clock.now() ? data : undefined;
  }

  private async sweep(): Promise<void> {
    let live = 0;
    for await (const page of allRecords(this.store, KIND)) {
      const expired = page
        .filter(([, value]) => !this.unlessExpired(value))
        .map(([name]): [string, null] => [name, null]);
      if (expired.length > 0) await this.store.putRecords(KIND, expired);
      live += page.length - expired.length;
    }
    this.count = live;
  }
}
