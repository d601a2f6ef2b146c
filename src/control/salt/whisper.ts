import type { Audience, Bus } from "../../flow/bus.ts";
import type { Remark } from "../../link/up/spokesman.ts";
import { pack } from "../../wire/msgpack.ts";

export const COMMANDS: Audience = ({ command }) => command !== undefined;
export const SALT_TOOLS: Audience = ({ command, release }) => command !== undefined || release !== undefined;

/** They ask after a job only where the master holds a key. A command whose release is hidden may be one of them. */
export const ASKING_ONLY_KEYS: Audience = ({ command, release }) =>
  release === undefined ? command !== undefined : release >= 3008;

export const both =
  (first: Audience, second: Audience): Audience =>
  (reader) =>
    first(reader) && second(reader);

/** What steers a tool looks like a return, so that no reactor or exporter may see it. */
export function whisper(bus: Bus, audience: Audience, ...remarks: Remark[]): void {
  for (const { tag, data } of remarks) bus.announce(tag, pack(data), undefined, undefined, audience);
}
