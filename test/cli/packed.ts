/** Packed values that `pack` cannot make. */
import { createPrinter, type OutputFlags } from "../../src/cli/output/printer.ts";
import { defaultOutput, type OutputSettings } from "../../src/config/output.ts";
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

const NO_FLAGS: OutputFlags = {
  out: undefined,
  "out-indent": undefined,
  "out-file": undefined,
  "out-file-append": false,
  "no-color": true,
  "force-color": false,
  "state-output": undefined,
  "state-verbose": undefined,
  "output-diff": false,
};

export interface Printing {
  failed?: boolean;
  out?: string | undefined;
  settings?: Partial<OutputSettings>;
  arg?: Buffer;
}

export function printed(packed: Buffer, flags: Partial<OutputFlags> = {}, printing: Printing = {}): string {
  const { failed, out, settings, ...options } = printing;
  const lines: string[] = [];
  const write = (text: string): void => void lines.push(text);
  const print = createPrinter({ ...NO_FLAGS, ...flags }, { ...defaultOutput(), ...settings }, { ...options, write });
  print(packed, { failed, out });
  return lines.join("\n");
}
