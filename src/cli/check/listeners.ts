/** Who listens on a port, as Linux tells it. Trying the port instead could take it from a Salt that is starting. */
import { readdirSync, readlinkSync } from "node:fs";
import { SocketAddress } from "node:net";
import { endianness } from "node:os";
import { readOrEmpty } from "../../config/disk.ts";

const LISTENING = "0A";

export interface Holder {
  pid: number;
  /** The program's name. Its arguments could hold a secret. */
  program: string;
  software: "Salt" | "Brine" | undefined;
}

/** The kernel prints an address as 32-bit words in the machine's byte order. */
function addressOf(hex: string): string {
  const bytes = Buffer.from(hex, "hex");
  if (endianness() === "LE") bytes.swap32();
  if (bytes.length === 4) return bytes.join(".");
  return new SocketAddress({ family: "ipv6", address: bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:") }).address;
}

const overlap = (one: string, other: string): boolean =>
  one === other || [one, other].some((each) => each === "::") || [one, other].includes("0.0.0.0");

/** The inodes of the sockets that would keep a server from this address and port. */
export function socketsOn(address: string, port: number): string[] {
  const lines = ["tcp", "tcp6"].flatMap((table) => readOrEmpty(`/proc/net/${table}`).split("\n"));
  return lines.flatMap((line) => {
    const [, local = "", , state, , , , , , inode = ""] = line.trim().split(/\s+/);
    const [host = "", number = ""] = local.split(":");
    return state === LISTENING && Number.parseInt(number, 16) === port && overlap(address, addressOf(host))
      ? [inode]
      : [];
  });
}

/** Processes end, and files close, at any time. Another user's cannot be seen. */
function orElse<T>(look: () => T, otherwise: T): T {
  try {
    return look();
  } catch {
    return otherwise;
  }
}

function holds(pid: string, inodes: string[]): boolean {
  const targetOf = (fd: string): string => orElse(() => readlinkSync(`/proc/${pid}/fd/${fd}`), "");
  const sockets = inodes.map((inode) => `socket:[${inode}]`);
  return orElse(() => readdirSync(`/proc/${pid}/fd`), []).some((fd) => sockets.includes(targetOf(fd)));
}

/** Salt's ports belong to children of `salt-master`, which may bear other names. */
function softwareOf(pid: string): Holder["software"] {
  const command = readOrEmpty(`/proc/${pid}/cmdline`).replaceAll("\0", " ");
  if (/(^|[ /])salt-master( |$)/.test(command)) return "Salt";
  if (/(^|[ /])(brine|main\.ts) (master|syndic)( |$)/.test(command)) return "Brine";
  const parent = /^PPid:\s+([1-9]\d*)/m.exec(readOrEmpty(`/proc/${pid}/status`))?.[1];
  return parent && /multiprocessing/.test(command) ? softwareOf(parent) : undefined;
}

export function holderOf(inodes: string[]): Holder | undefined {
  const pid = readdirSync("/proc").find((name) => /^\d+$/.test(name) && holds(name, inodes));
  if (pid === undefined) return undefined;
  return { pid: Number(pid), program: readOrEmpty(`/proc/${pid}/comm`).trim(), software: softwareOf(pid) };
}
