/** Who a command says it is. With no flags and no token, the master goes by its Unix user. */
import type { ArgsDef } from "citty";
import type { MasterSettings } from "../config/settings.ts";
import type { ClientOptions } from "../control/socket/client.ts";
import { type Flags, UsageError } from "./command.ts";

// biome-ignore format: a table
export const authFlags = {
  auth: { type: "string", alias: ["a", "eauth", "external-auth"], valueHint: "module", description: "Sign in through this module of external_auth" },
  username: { type: "string", valueHint: "name", description: "The name to sign in with" },
  password: { type: "string", valueHint: "secret", description: "The password to sign in with; it is asked for if left out" },
  "make-token": { type: "boolean", alias: "T", description: "Keep a token, so that later commands need no password" },
} as const satisfies ArgsDef;

export type AuthFlags = Flags<typeof authFlags>;
export type AuthSettings = Pick<MasterSettings, "sock_dir" | "token_file" | "token_expire">;

/** Spread the result into the options of a `ControlClient` or a `Caller`. */
export async function signIn(flags: AuthFlags, settings: AuthSettings): Promise<Pick<ClientOptions, "credentials">> {
  if (flags.auth === undefined) {
    const stray = (["username", "password", "make-token"] as const).find((name) => flags[name]);
    if (stray) throw new UsageError(`--${stray} needs --auth`);
    if (process.getuid?.() === 0) return {};
  }
  const { findCredentials } = await import("./auth/credentials.ts");
  return { credentials: await findCredentials(flags, settings) };
}
