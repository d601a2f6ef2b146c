import { clock } from "../../src/io/clock.ts";
import { sleep } from "../../src/io/timing.ts";
import { messageOf } from "../../src/observe/message.ts";
import type { Identity } from "./identities.ts";
import type { Ledger } from "./ledger.ts";
import { Requester } from "./requester.ts";
import { KeyPending, type Master, type Session } from "./sign-in.ts";

export type Admission = "accepted" | "pending" | "failed";

/** Before a minion tries again. */
export const pause = (stopping: AbortSignal): Promise<void> => sleep(clock, 100 + Math.random() * 900, stopping);

/** One minion's session, and the sign-ins that renew it. */
export class Credentials {
  /** Settles with undefined before the first sign-in, and once the minion is stopped. */
  session: Promise<Session | undefined> = Promise.resolve(undefined);
  /** That of the latest publish. A master may count afresh under new keys. */
  serial = 0;
  private latest: Session | undefined;
  private requester: Requester | undefined;

  constructor(
    private readonly id: string,
    private readonly identity: Identity,
    private readonly context: { master: Master; ledger: Ledger },
    private readonly stopping: AbortSignal,
  ) {}

  /** A single try at the first sign-in. */
  async knock(): Promise<Admission> {
    try {
      this.session = Promise.resolve(await this.trySignIn());
      return "accepted";
    } catch (error) {
      if (error instanceof KeyPending) return "pending";
      this.context.ledger.signInFailure = messageOf(error);
      return "failed";
    }
  }

  /** Those who find the same session stale share one sign-in. */
  renew(stale: Promise<Session | undefined>): Promise<Session | undefined> {
    if (this.session === stale) this.session = stale.then(() => this.signIn());
    return this.session;
  }

  /** Signs in beside the session that it has, as `salt-call` does. It throws unless the master accepts. */
  async signInBeside(timeoutMs: number): Promise<void> {
    const { master } = this.context;
    await master.authenticate(new Requester(master.endpoint), this.id, this.identity, timeoutMs);
  }

  close(): void {
    this.requester?.close();
  }

  private async signIn(): Promise<Session | undefined> {
    while (!this.stopping.aborted) {
      try {
        return await this.trySignIn();
      } catch (error) {
        this.context.ledger.signInFailure = messageOf(error);
        await pause(this.stopping);
      }
    }
    return undefined;
  }

  private async trySignIn(): Promise<Session> {
    const { master, ledger } = this.context;
    this.requester = new Requester(master.endpoint);
    const session = await master.signIn(this.requester, this.id, this.identity);
    this.requester = undefined;
    ledger.counts.signIns++;
    if (!this.latest || keysOf(session) !== keysOf(this.latest)) this.serial = 0;
    this.latest = session;
    return session;
  }
}

const keysOf = ({ cipher, shared }: Session): string => cipher.keyString + shared.cipher.keyString;
