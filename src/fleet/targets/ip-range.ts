/** An address or a network, read as Python's `ipaddress` does, and matched against the `ipv4` or `ipv6` grain. */
import type { Effort } from "./effort.ts";
import { FalseTerm, quoted, Unjudgeable } from "./errors.ts";
import type { Value } from "./python-values.ts";

const STEPS_PER_ADDRESS = 150;
const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;

export interface Address {
  bits: 32 | 128;
  number: bigint;
  /** As Python writes it. */
  text: string;
}

export interface IpRange {
  grain: "ipv4" | "ipv6";
  /** Throws `Unjudgeable`. */
  holds(addresses: Value): boolean;
}

export function addressOf(text: string): Address | undefined {
  if (IPV4.test(text)) {
    return { bits: 32, number: BigInt(text.split(".").reduce((sum, part) => sum * 256 + Number(part), 0)), text };
  }
  // A URL's host is checked and shortened by the same rules.
  const short = /^[\da-f:.]{2,45}$/i.test(text) && URL.parse(`http://[${text}]`)?.hostname.slice(1, -1);
  if (!short) return undefined;
  const [head = [], tail = []] = short.split("::").map((half) => half.split(":"));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill(""), ...tail];
  return { bits: 128, number: BigInt(`0x${groups.map((group) => group.padStart(4, "0")).join("")}`), text: short };
}

/** The bits of an address that a network leaves open. IPv4 also takes a netmask, or its inverse. */
export function hostMaskOf(prefix: string, bits: number): bigint | undefined {
  if (/^\d+$/.test(prefix)) return Number(prefix) <= bits ? (1n << BigInt(bits - Number(prefix))) - 1n : undefined;
  const mask = bits === 32 && IPV4.test(prefix) ? addressOf(prefix)?.number : undefined;
  return mask === undefined ? undefined : [mask ^ 0xffffffffn, mask].find((open) => (open & (open + 1n)) === 0n);
}

export function ipRangeOf(text: string, effort: Effort): IpRange {
  // An IPv6 scope.
  if (text.includes("%") && text.includes(":")) throw new Unjudgeable();
  const slash = text.indexOf("/");
  const written = slash < 0 ? text : text.slice(0, slash);
  const base = addressOf(written);
  if (!base) throw new FalseTerm(`${quoted(written)} is not an IPv4 or IPv6 address`);
  const grain = base.bits === 32 ? "ipv4" : "ipv6";
  if (slash < 0) return { grain, holds: (addresses) => lists(addresses, base) };

  const prefix = text.slice(slash + 1);
  const open = hostMaskOf(prefix, base.bits);
  if (open === undefined) throw new FalseTerm(`${quoted(prefix)} is not a prefix length from 0 to ${base.bits}`);
  if ((base.number & open) !== 0n) {
    throw new FalseTerm(`${quoted(written)} is not the first address of a network of the size ${quoted(`/${prefix}`)}`);
  }
  const isInside = (item: Value): boolean => {
    effort.spend(STEPS_PER_ADDRESS);
    const address =
      typeof item === "string" ? addressOf(item.replace(/^([\da-f]*:[\da-f:.]+)%[^%/]+$/i, "$1")) : undefined;
    // Salt fails on this, and with it a whole compound target.
    if (!address) throw new Unjudgeable();
    return address.bits === base.bits && (address.number & ~open) === base.number;
  };
  return { grain, holds: (addresses) => (Array.isArray(addresses) ? addresses.some(isInside) : isInside(addresses)) };
}

/** Salt compares a single address as text. */
function lists(addresses: Value, { bits, number, text }: Address): boolean {
  // Python 3.13 changed how it writes an IPv4 address within IPv6.
  if (!Array.isArray(addresses) || (bits === 128 && number >> 32n === 0xffffn)) throw new Unjudgeable();
  return addresses.includes(text);
}
