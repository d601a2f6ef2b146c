/** Who sent a request that came without a sign-in. Every such request is judged here. */
import type { Access } from "../../jobs/access/access.ts";
import { credentialsIn } from "../../jobs/access/credentials.ts";
import { OWNER, type Principal } from "../../jobs/access/principal.ts";
import { Unauthenticated } from "../../jobs/access/refused.ts";
import type { Fields } from "../../wire/fields.ts";
import type { KeyHolder } from "./caller-keys.ts";
import { checkGuestSize } from "./clear-tokens.ts";

export class ClearCallers {
  constructor(
    private readonly access: Access,
    private readonly holderOf: KeyHolder,
  ) {}

  hasKnownKey(request: Fields): boolean {
    return this.holderOf(request.text("key") ?? "") !== undefined;
  }

  /** `offered` is the part of the request that may hold a token or a password. */
  async identify(request: Fields, offered: Fields | undefined): Promise<Principal> {
    const holder = this.holderOf(request.text("key") ?? "");
    const isOwner = holder !== undefined && holder.name === undefined;
    if (!isOwner) checkGuestSize(request);
    // salt-api sends the root key beside its user's token, so the key alone would make every such user root.
    if (offered?.has("token") || offered?.has("eauth")) return this.access.external.signIn(credentialsIn(offered));
    if (!holder) throw new Unauthenticated("the key is wrong");
    return holder.name === undefined ? OWNER : this.access.unixUser(holder.name);
  }
}
