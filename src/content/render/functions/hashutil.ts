import { isUtf8 } from "node:buffer";
import { createHmac, hash } from "node:crypto";
import { Binary, type Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { asText } from "../arguments.ts";
import { isBase64 } from "../yaml/builder.ts";
import { type Module, type SaltFunction, taking, walking } from "./function.ts";

const DIGESTS = ["md5", "sha256", "sha512"];

function bytesOf(value: Value): Buffer {
  if (value instanceof Binary) return value.bytes;
  const text = asText(value, "hashing or encoding a value");
  return text.isWellFormed() ? Buffer.from(text) : unsupported("text with half of a surrogate pair");
}

const ofBytes = (make: (bytes: Buffer) => Value): SaltFunction =>
  walking(taking({ instr: undefined }, ({ instr }) => make(bytesOf(instr))));

const decode = ofBytes((encoded) => {
  const bytes = isBase64(String(encoded)) ? Buffer.from(String(encoded), "base64") : unsupported("irregular base64");
  return isUtf8(bytes) ? bytes.toString() : new Binary(bytes);
});

export const hashutil: Module = {
  ...Object.fromEntries(DIGESTS.map((name) => [`${name}_digest`, ofBytes((bytes) => hash(name, bytes))])),
  digest: walking(
    taking({ instr: undefined, checksum: "md5" }, ({ instr, checksum }) =>
      hash(DIGESTS.find((name) => name === checksum) ?? unsupported("this kind of digest"), bytesOf(instr)),
    ),
  ),
  hmac_compute: walking(
    taking({ string: undefined, shared_secret: undefined }, ({ string, shared_secret }) =>
      createHmac("sha256", bytesOf(shared_secret)).update(bytesOf(string)).digest("hex"),
    ),
  ),
  base64_b64encode: ofBytes((bytes) => bytes.toString("base64")),
  base64_encodestring: ofBytes((bytes) => bytes.toString("base64").replaceAll(/.{1,76}/g, "$&\n")),
  base64_b64decode: decode,
  base64_decodestring: decode,
};
