/** `interface` may be a host name. Left to itself, Bun would listen on the name's IPv6 address, where Salt does not. */
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import type { MasterSettings } from "./settings.ts";

type Listening = Pick<MasterSettings, "interface" | "ipv6">;

const addressesOf = (host: string): Promise<LookupAddress[]> => lookup(host, { all: true });

export async function withAddress<Settings extends Listening>(
  settings: Settings,
  find = addressesOf,
): Promise<Settings> {
  if (isIP(settings.interface)) return settings;
  const found = await find(settings.interface).catch(() => []);
  const chosen = found.find(({ family }) => family === (settings.ipv6 ? 6 : 4)) ?? found[0];
  if (!chosen) throw new Error(`interface is ${settings.interface}, but no address was found for that name`);
  return { ...settings, interface: chosen.address };
}
