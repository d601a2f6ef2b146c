/** The other users of this host. Any of them can connect, so each may hold only so many connections. */
import type { Context } from "../../flow/context.ts";
import type { Access } from "../../jobs/access/access.ts";
import type { Principal } from "../../jobs/access/principal.ts";
import { Unauthenticated } from "../../jobs/access/refused.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Account, Accounts } from "./accounts.ts";

const CONNECTIONS_EACH_MAX = 64;
const CONNECTIONS_MAX = 1024;

export interface Guest {
  identify(): Promise<Principal>;
  leave(): void;
}

export class Guests {
  private readonly accounts: Accounts;
  /** How many connections each uid has. */
  private readonly present = new Map<number | undefined, number>();
  private count = 0;

  constructor(
    context: Context,
    private readonly access: Pick<Access, "unixUser">,
  ) {
    this.accounts = new Accounts(context);
  }

  /** `uid` is undefined where the system does not tell. Such a guest can still sign in. */
  enter(uid: number | undefined): Guest {
    if ((this.present.get(uid) ?? 0) >= CONNECTIONS_EACH_MAX || this.count >= CONNECTIONS_MAX) {
      throw new PeerError(`uid ${uid} has too many commands running`);
    }
    this.tally(uid, 1);
    let account: Promise<Account | undefined> | undefined;
    return {
      identify: async () => {
        if (uid === undefined) throw new Unauthenticated("this system does not tell who is calling; use --auth");
        account ??= this.accounts.withUid(uid);
        const { name } = (await account) ?? {};
        if (name === undefined) throw new Unauthenticated(`uid ${uid} has no name`);
        return this.access.unixUser(name);
      },
      leave: () => this.tally(uid, -1),
    };
  }

  private tally(uid: number | undefined, change: number): void {
    const held = (this.present.get(uid) ?? 0) + change;
    if (held > 0) this.present.set(uid, held);
    else this.present.delete(uid);
    this.count += change;
  }
}
