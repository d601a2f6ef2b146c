/** The id of a minion or syndic, found as Salt finds it: a different answer would need its key accepted again. */
import { isIPv4 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { z } from "zod";
import { rooted } from "./common.ts";
import { mayExist, readOrEmpty, readText } from "./disk.ts";
import type { Reader } from "./reader.ts";
import * as is from "./values.ts";

const LOCAL_NAME = /^(localhost|ip6-|ipv6-|127\.\d|0\.0\.0\.0|::1|fe0[02]::)/;
const ID_RULE = "an id of up to 255 bytes, with no slash, backslash, control character or leading dot";

/** A master keeps each key in a file named after the id. */
const isValidId = (id: string) => /^(?!\.)[^/\\\p{Cc}\ufffd]+$/u.test(id) && Buffer.byteLength(id) <= 255;

function outwardAddresses(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((entries) => entries ?? []);
  return addresses.filter(({ family, internal }) => family === "IPv4" && !internal).map(({ address }) => address);
}

/** The host's full name by `hostsFile`, else the first name or address it has that is not a form of localhost. */
export function guessId(host: string, hostsFile: string, addresses: string[]): string {
  const entries = hostsFile.split("\n").map((line) => line.replace(/#.*/, "").trim().split(/\s+/));
  const names = entries.find((entry) => entry.includes(host, 1))?.slice(1) ?? [];
  const fullName = names.find((name) => name.includes(".")) ?? names[0];
  const loopbackNames = entries.filter(([address = ""]) => /^(127\.|::1$)/.test(address)).flat();
  const candidates = [fullName, host, ...loopbackNames, ...addresses.toSorted()];
  return candidates.find((name) => name && !LOCAL_NAME.test(name)) ?? "localhost";
}

function withoutDomain(id: string, domain: boolean | string): string {
  if (domain === true) return id.replace(/\..*/, "");
  return domain && id.toLowerCase().endsWith(`.${domain.toLowerCase()}`) ? id.slice(0, -domain.length - 1) : id;
}

function withDomain(id: string, domain: string): string {
  return id.endsWith(domain) || id.endsWith(".") ? id : `${id}.${domain}`;
}

function cachedId(config: Reader): string | undefined {
  // Salt looks under root_dir, whichever folder the config came from.
  const file = rooted(config, "etc/salt/minion_id");
  const id = mayExist(file)
    ? readText(file, config.mistakes)
        ?.split(/[\r\n]/)[0]
        ?.trim()
    : undefined;
  if (!id || id === "localhost") return undefined;
  if (isValidId(id)) return id;
  config.mistakes.push({ file, line: 1, problem: `expected ${ID_RULE}, but found ${JSON.stringify(id)}` });
  return undefined;
}

export function readId(config: Reader): string {
  const settings = config.pick({
    id: is.textKind(ID_RULE, (id) => (id === "" || isValidId(id) ? id : undefined)).default(""),
    id_function: z.unknown().optional(),
    append_domain: is.text.default(""),
    minion_id_caching: is.flag.default(true),
    minion_id_lowercase: is.flag.default(false),
    minion_id_remove_domain: z.union([is.flag, is.name], "True, False or a domain").default(false),
  });
  let id = settings.id || (settings.minion_id_caching && cachedId(config));
  if (!id) {
    if (Object.keys(settings.id_function ?? {}).length > 0) config.fail("id_function", "not supported: set id instead");
    const guess = guessId(hostname(), readOrEmpty("/etc/hosts"), outwardAddresses());
    id = withoutDomain(settings.minion_id_lowercase ? guess.toLowerCase() : guess, settings.minion_id_remove_domain);
    if (isIPv4(id)) return id;
  }
  id = withDomain(id, settings.append_domain);
  if (!isValidId(id)) config.fail(settings.append_domain ? "append_domain" : "id", `"${id}" is not ${ID_RULE}`);
  return id;
}
