import type { Password } from "./credentials.ts";

/** The password is absent when a token is used. */
export type User = Omit<Password, "password"> & { password?: string };

/** The site's Salt, for the modules of `external_auth` that are not built in. Each call throws if it cannot tell. */
export interface SaltAuth {
  /** Throws unless this host has a Salt. */
  need(what: string): void;
  /** The user's groups, or undefined if the module does not let them in. */
  signIn(password: Password): Promise<string[] | undefined>;
  /** From the `acl` function of `eauth_acl_module`, or else of the user's module. Undefined leaves it to the config. */
  acl(user: User): Promise<unknown[] | undefined>;
  /** The config's rules as the module rewrites them. LDAP's turns `ldap(...)` into minions. */
  process(eauth: string, rules: unknown[]): Promise<unknown[]>;
}
