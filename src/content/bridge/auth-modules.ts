/** The modules of `external_auth` that only Salt has. See salt/bridge/tasks/auth.py. */
import { z } from "zod";
import type { SaltAuth } from "../../jobs/access/salt-auth.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import type { Bridge } from "./bridge.ts";

const Groups = z.array(z.string()).nullable();
const Rules = z.array(z.unknown());

export function authModules(bridge: Bridge): SaltAuth {
  const ask = async (task: string, args: object, once = false): Promise<unknown> =>
    unpack(await bridge.ask(`auth.${task}`, pack(args), { once }));
  return {
    need: (what) => bridge.need(what),
    // A second try would count towards locking the account, or use a one-time password again.
    signIn: async (password) => Groups.parse(await ask("sign_in", password, true)) ?? undefined,
    acl: async (user) => Rules.nullable().parse(await ask("acl", user)) ?? undefined,
    process: async (eauth, rules) => Rules.parse(await ask("process_acl", { eauth, rules })),
  };
}
