/** Salt's filters for IP addresses. */
import { type Address, addressOf, hostMaskOf } from "../../../fleet/targets/ip-range.ts";
import { isTruthy } from "../../../python/repr.ts";
import { Opaque, type Value } from "../../../python/value.ts";
import { type Filters, NEEDED } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { spend, spendOnItems } from "../limits.ts";
import { strip } from "../values/characters.ts";
import { asSequence, asText, misfit } from "../values/kinds.ts";

const STEPS_PER_ADDRESS = 20;
const BOTH = [32, 128];

/** An address, perhaps with a prefix. `open` has the bits that the prefix leaves to hosts. */
interface Interface extends Address {
  open: bigint;
  hasPrefix: boolean;
}

function interfaceOf(value: Value): Interface | undefined {
  spend(STEPS_PER_ADDRESS);
  if (value === null) return undefined;
  const [written = "", prefix, ...others] = asText(value).split("/");
  const address = addressOf(written.replace(/%.*/s, ""));
  // Python 3.13 changed how it writes an IPv4 address within IPv6.
  const isOdd = address?.bits === 128 && (written.includes("%") || address.number >> 32n === 0xffffn);
  if (isOdd) unsupported("an IPv6 address with a scope or an IPv4 part");
  if (!address || others.length > 0 || written.includes("%")) return undefined;
  const open = prefix === undefined ? 0n : hostMaskOf(prefix, address.bits);
  return open === undefined ? undefined : { ...address, open, hasPrefix: prefix !== undefined };
}

const withPrefix = ({ text, bits, open }: Interface): string =>
  `${text}/${bits - (open === 0n ? 0 : open.toString(2).length)}`;
const spelled = (address: Interface): string => (address.hasPrefix ? withPrefix(address) : address.text);
const holds = (network: Interface, { bits, number }: Address): boolean =>
  bits === network.bits && (number & ~network.open) === network.number;
const inAny = (address: Address, networks: string): boolean =>
  networks.split(/\s+/).some((network) => holds(interfaceOf(network) as Interface, address));

const LOOPBACK = "127.0.0.0/8 ::1";
const LINK_LOCAL = "169.254.0.0/16 fe80::/10";
const PRIVATE = `${LOOPBACK} ${LINK_LOCAL} 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 192.0.2.0/24 198.18.0.0/15
  198.51.100.0/24 203.0.113.0/24 0.0.0.0/8 240.0.0.0/4 2001:db8::/32 ::`;
/** Python's releases disagree on these. */
const DISPUTED = "192.0.0.0/24 64:ff9b:1::/48 100::/64 2001::/23 2002::/16 3fff::/20";

function hasOption(address: Interface, option: string): boolean {
  if (address.hasPrefix || inAny(address, DISPUTED)) unsupported("an option of an IP filter on this address");
  if (option === "private") return inAny(address, PRIVATE);
  if (option === "public" || option === "global") return !inAny(address, PRIVATE);
  if (option === "loopback" || option === "lo") return inAny(address, LOOPBACK);
  if (option === "multicast") return inAny(address, "224.0.0.0/4 ff00::/8");
  return /^(link[-_]?local|ll)$/.test(option) ? inAny(address, LINK_LOCAL) : unsupported(`the IP option '${option}'`);
}

/** The addresses among `items`, those of IPv4 first. */
function selected(items: Value[], sizes: number[], options: Value): Interface[] {
  const wanted = isTruthy(options) ? asText(options).split(",") : [];
  const fits = (address: Interface): boolean =>
    !wanted.map((option) => hasOption(address, strip(option))).includes(false);
  const addresses = items.flatMap((item) => interfaceOf(item) ?? []);
  return sizes.flatMap((size) => addresses.filter((address) => address.bits === size && fits(address)));
}

/** Gives something for one address, or a list for a list. What is no address is left out. */
function mapping(value: Value, sizes: number[], options: Value, give: (address: Interface) => Value): Value {
  if (value instanceof Opaque) return misfit("an IP filter on", value);
  const results = selected(Array.isArray(value) ? value : [value], sizes, options).map(give);
  return Array.isArray(value) ? results : (results[0] ?? null);
}

const testing = (sizes: number[]): Filters[string] => [
  { options: null },
  (value, options) => selected([value], sizes, options).length > 0,
];
const keeping = (sizes: number[]): Filters[string] => [
  { options: null },
  (value, options) => mapping(value, sizes, options, spelled),
];

const describing = (give: (address: Interface) => Value): Filters[string] => [
  { options: null, version: null },
  (value, options, version) => {
    if (version !== null && version !== 4n && version !== 6n) unsupported("this IP version");
    const result = mapping(value, version === null ? BOTH : [version === 4n ? 32 : 128], options, give);
    return isTruthy(result) ? result : null;
  },
];

function hostsOf({ bits, number, open }: Interface): Value {
  if (bits === 128) unsupported("network_hosts on IPv6");
  // A network of more than two addresses keeps its first and last for itself.
  const reserved = open > 1n ? 1 : 0;
  const [first, length] = [Number(number & ~open) + reserved, Number(open) + 1 - 2 * reserved];
  spendOnItems(length);
  spend(length * STEPS_PER_ADDRESS);
  return Array.from({ length }, (_, index) =>
    [24, 16, 8, 0].map((shift) => ((first + index) >>> shift) & 0xff).join("."),
  );
}

function networkOf(value: Value): Interface {
  const network = interfaceOf(value);
  return network && (network.number & network.open) === 0n ? network : fail("filter_by_networks needs networks");
}

function byNetworks(value: Value, given: Value): Value {
  if (given === null) return value;
  const networks = asSequence(given).map(networkOf);
  const within = (items: Value): Value[] =>
    asSequence(items).flatMap((item) => {
      const address = interfaceOf(item);
      if (!address || address.hasPrefix) return fail("filter_by_networks needs addresses");
      spend(networks.length);
      return networks.filter((network) => holds(network, address)).map(() => item);
    });
  return value instanceof Map ? new Map(Array.from(value, ([name, items]) => [name, within(items)])) : within(value);
}

function bracketed(value: Value): Value {
  const address = interfaceOf(value);
  if (address?.bits !== 128) return value;
  return address.hasPrefix ? fail("ipwrap takes no network") : `[${address.text}]`;
}

export const ADDRESS_FILTERS: Filters = {
  is_ip: testing(BOTH),
  is_ipv4: testing([32]),
  is_ipv6: testing([128]),
  ipaddr: keeping(BOTH),
  ipv4: keeping([32]),
  ipv6: keeping([128]),
  ip_host: describing(withPrefix),
  network_size: describing(({ open }) => open + 1n),
  network_hosts: describing(hostsOf),
  filter_by_networks: [{ networks: NEEDED }, byNetworks],
  ipwrap: [{}, (value) => (Array.isArray(value) ? value.map(bracketed) : bracketed(value))],
};
