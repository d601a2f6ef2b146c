import type { Rsa } from "../../../src/io/io.ts";
import type { Conditions } from "./conditions.ts";
import type { Life } from "./life.ts";
import { type RsaRequest, rsaThrough, runRsa } from "./rsa-operations.ts";
import { serially } from "./serially.ts";

const REMEMBERED_PER_KEY_MAX = 1000;

/** By key, then by what was signed. Shared by all worlds in this process. */
const remembered = new Map<string, Map<string, Uint8Array>>();

function compute(request: RsaRequest, newKey: () => string): Uint8Array {
  if (request.op === "generate") return Buffer.from(newKey());
  // OAEP pads with real randomness, so these inputs never repeat.
  if (request.op === "decrypt") return runRsa(request);
  const results = remembered.getOrInsertComputed(request.key, () => new Map());
  if (results.size > REMEMBERED_PER_KEY_MAX) results.clear();
  const input = `${"hash" in request ? request.hash : "raw"} ${Buffer.from(request.data).toString("latin1")}`;
  return results.getOrInsertComputed(input, () => runRsa(request));
}

/** Real results, one at a time. Every key has 1024 bits, whatever size is asked for. */
export function fakeRsa(life: Life, conditions: Conditions, newKey: () => string): Rsa {
  return rsaThrough(serially((request: RsaRequest) => life.perform(conditions.rsaMs, () => compute(request, newKey))));
}
