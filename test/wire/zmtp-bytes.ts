/** A peer's side of ZMTP, built apart from the encoder under test. */
import { hex, join } from "./feed.ts";

export const greeting = (version = "0301", mechanism = "NULL"): Buffer =>
  join(hex(`ff 0000000000000001 7f ${version}`), mechanism.padEnd(52, "\0"));

export function command(name: string, data: Buffer = hex("")): Buffer {
  return join(Buffer.of(4, 1 + name.length + data.length, name.length), name, data);
}

export const property = (name: string, value: string): Buffer =>
  join(Buffer.of(name.length), name, Buffer.of(0, 0, 0, value.length), value);

export const opening = (type: string): Buffer =>
  join(greeting(), command("READY", join(property("Identity", "salt-req"), property("Socket-Type", type))));

export const longHead = (flags: number, size: number | bigint): Buffer =>
  join(Buffer.of(flags | 2), hex(size.toString(16).padStart(16, "0")));
