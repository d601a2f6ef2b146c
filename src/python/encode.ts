/** A value packed as Salt packs it: the reverse of `decodeValue`. */
import { pack } from "../wire/msgpack.ts";
import { EXT_DATETIME } from "../wire/scan.ts";
import { Writer } from "../wire/writer.ts";
import { Binary, DateTime, type Value } from "./value.ts";

const FLOAT_64 = 0xcb;
const UNSIGNED_64 = 0xcf;
const SIGNED_64 = 0xd3;
const EXT_8 = 0xc7;

const writer = new Writer();
const eightBytes = Buffer.alloc(8);

/** Throws a `TypeError` for what Salt could not pack either. */
export function encodeValue(value: Value): Buffer {
  writer.begin();
  write(value);
  return writer.finish();
}

function write(value: Value): void {
  if (typeof value === "string") {
    if (!value.isWellFormed()) throw new TypeError("text with half of a surrogate pair cannot be packed");
    writer.text(value);
  } else if (typeof value === "bigint") {
    writeInteger(value);
  } else if (typeof value === "number") {
    eightBytes.writeDoubleBE(value);
    writer.unsigned(1, FLOAT_64).bytes(eightBytes);
  } else if (value === null || typeof value === "boolean") {
    writer.unsigned(1, value === null ? 0xc0 : 0xc2 + Number(value));
  } else if (Array.isArray(value)) {
    writer.arrayHead(value.length);
    for (const item of value) write(item);
  } else if (value instanceof Map) {
    writer.mapHead(value.size);
    for (const [key, item] of value) {
      write(key);
      write(item);
    }
  } else if (value instanceof Binary) {
    writer.binHead(value.bytes.length).bytes(value.bytes);
  } else if (value instanceof DateTime) {
    const stamp = `${value.text.replaceAll("-", "").replace(" ", "T")}${value.text.includes(".") ? "" : ".000000"}`;
    writer.head(EXT_8, 1, stamp.length).unsigned(1, EXT_DATETIME).utf8(stamp);
  } else {
    throw new TypeError(`${value.repr} cannot be packed`);
  }
}

function writeInteger(value: bigint): void {
  if (value >= 0n && value < 128n) {
    writer.unsigned(1, Number(value));
  } else if (value >= -(2n ** 31n) && value < 2n ** 32n) {
    writer.bytes(pack(Number(value)));
  } else if (value >= -(2n ** 63n) && value < 2n ** 64n) {
    eightBytes.writeBigUInt64BE(BigInt.asUintN(64, value));
    writer.unsigned(1, value < 0n ? SIGNED_64 : UNSIGNED_64).bytes(eightBytes);
  } else {
    // Salt sends an integer that msgpack cannot hold as its digits.
    writer.text(String(value));
  }
}
