import type { PasswordSource } from "./password-source.ts";
import type { Reader } from "./reader.ts";
import * as is from "./values.ts";

/** Whom the rules are for, as a name or a pattern, and the rules in the form of Salt's `auth_list`. */
export type Grant = [who: string, rules: unknown[]];

export interface AccessRules {
  /** From `publisher_acl`. */
  unixUsers: Grant[];
  blacklist: { users: string[]; modules: string[] };
  sudo: boolean;
  /** From `external_auth`, by module. Those that are not built in are left to Salt. */
  modules: ReadonlyMap<string, { source: PasswordSource | "salt"; grants: Grant[] }>;
  permissive: boolean;
  /** From `eauth_acl_module` and `keep_acl_in_token`. */
  aclModule: string | undefined;
  aclInToken: boolean;
}

export interface AccessSettings {
  access: AccessRules;
  token_expire: number;
  /** As written, so it may begin with `~`. */
  token_file: string | undefined;
}

const NO_RULES: AccessRules = {
  unixUsers: [],
  blacklist: { users: [], modules: [] },
  sudo: false,
  modules: new Map(),
  permissive: false,
  aclModule: undefined,
  aclInToken: false,
};

/** Whether anyone but the master's own user may call. */
export const hasGuests = ({ unixUsers, modules }: AccessRules): boolean => unixUsers.length + modules.size > 0;

/** What commands need. Only a daemon reads the rules, since a command may sit beside a stock master that takes rules which Brine would refuse. */
export function readAccess(config: Reader): AccessSettings {
  const tokens = config.pick({ token_expire: is.seconds.default(43_200), token_file: is.path.optional() });
  return { ...tokens, access: NO_RULES };
}
