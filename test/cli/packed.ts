/** Packed values that `pack` cannot make. */
import { createPrinter, type OutputFlags } from "../../src/cli/output/printer.ts";
import { mapHead, pack } from "../../src/wire/msgpack.ts";

export function float(value: number): Buffer {
  const packed = Buffer.alloc(9, 0xcb);
  packed.writeDoubleBE(value, 1);
  return packed;
}

export const map = (entries: [Buffer, Buffer][]): Buffer => Buffer.concat([mapHead(entries.length), ...entries.flat()]);

const extension = (type: number, body: Buffer): Buffer => Buffer.concat([Buffer.of(0xc7, body.length, type), body]);
export const datetime = (stamp: string): Buffer => extension(78, Buffer.from(stamp));
export const constant = (name: string): Buffer => extension(79, pack([name, null]));

export function printed(packed: Buffer, flags: Partial<OutputFlags> = {}, failed = false): string {
  const lines: string[] = [];
  const defaults = { out: undefined, "out-indent": "4", "no-color": true, "force-color": false };
  createPrinter({ ...defaults, ...flags }, (text) => lines.push(text))(packed, { failed });
  return lines.join("\n");
}
