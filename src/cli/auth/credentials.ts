import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { MAKE_TOKEN } from "../../control/access/procedures.ts";
import { ControlClient } from "../../control/socket/client.ts";
import { controlSocket } from "../../control/socket/protocol.ts";
import { clock } from "../../io/clock.ts";
import { files } from "../../io/files.ts";
import { network } from "../../io/network.ts";
import type { Credentials, Password } from "../../jobs/access/credentials.ts";
import { messageOf } from "../../observe/message.ts";
import { Prompts } from "./prompts.ts";

interface Given {
  auth: string | undefined;
  username: string | undefined;
  password: string | undefined;
  "make-token": boolean;
}

interface Settings {
  sock_dir: string;
  token_file: string | undefined;
  token_expire: number;
}

export async function findCredentials(given: Given, settings: Settings): Promise<Credentials | undefined> {
  const { auth: eauth, "make-token": makeToken } = given;
  if (eauth === undefined) return (await ownsMaster(settings)) ? undefined : savedToken(settings);
  const saved = !makeToken && (given.username ?? given.password) === undefined && (await savedToken(settings));
  if (saved) return saved;

  using prompts = new Prompts();
  const username = given.username ?? ((await prompts.ask("username", "shown")) || userInfo().username);
  const credentials = { eauth, username, password: given.password ?? (await prompts.ask("password", "hidden")) };
  return makeToken ? newToken(credentials, settings) : credentials;
}

/** Where Salt's own tools look, so that one token serves both. */
function tokenPath({ token_file }: Settings): string {
  if (token_file) return resolve(token_file.replace(/^~(?=\/)/, homedir));
  const folder = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "salt");
  return join(existsSync(folder) ? folder : homedir(), "salt_token");
}

async function ownsMaster({ sock_dir }: Settings): Promise<boolean> {
  return (await files.stat(controlSocket(sock_dir)).catch(() => undefined))?.uid === process.getuid?.();
}

async function savedToken(settings: Settings): Promise<Credentials | undefined> {
  const path = tokenPath(settings);
  // The home folder may be another user's, as after `su`.
  const { mtimeMs = 0 } = (await files.stat(path).catch(() => undefined)) ?? {};
  if (mtimeMs + settings.token_expire * 1000 <= clock.now()) return undefined;
  const token = (await files.read(path).catch(() => undefined))?.toString().trim();
  return token ? { token } : undefined;
}

async function newToken(credentials: Password, settings: Settings): Promise<Credentials> {
  const client = new ControlClient({ clock, network }, settings.sock_dir, { credentials });
  const { token } = await client.call(MAKE_TOKEN, credentials).finally(() => client.close());
  const path = tokenPath(settings);
  await files.write(path, token, { mode: 0o600 }).catch((error) => {
    throw new Error(`cannot keep the token in ${path}: ${messageOf(error)}`);
  });
  return { token };
}
