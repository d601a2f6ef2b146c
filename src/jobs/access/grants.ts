/** Which of the configured rules are a user's. */
import type { Grant } from "../../config/access.ts";
import { Patterns } from "./patterns.ts";

/** A name that ends in `%` is a group. */
function grantsFor(grants: Grant[], name: string): Grant[] {
  const patterns = new Patterns();
  return grants.filter(([who]) => !who.endsWith("%") && patterns.namesUser(who, name));
}

export const rulesFor = (grants: Grant[], name: string): unknown[] =>
  grantsFor(grants, name).flatMap(([, rules]) => rules);

/** In `external_auth`, `*` is for those whom no other entry names, unless `permissive_acl` is on. A group names nobody. */
export function rulesForSignedIn(grants: Grant[], name: string, groups: string[], permissive: boolean): unknown[] {
  const all = grantsFor(grants, name);
  const named = all.filter(([who]) => who !== "*");
  const shared = grants.filter(([who]) => who.endsWith("%") && groups.includes(who.replace(/%+$/, "")));
  return [...(permissive || named.length === 0 ? all : named), ...shared].flatMap(([, rules]) => rules);
}
