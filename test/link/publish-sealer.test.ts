import { expect, spyOn, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { PublishSealer } from "../../src/link/down/publish-sealer.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { Fields } from "../../src/wire/fields.ts";
import { newKey } from "../wire/keys.ts";

const { pair } = newKey();
const sign = spyOn(pair, "sign");
const [key, newerKey] = [1, 2].map(() => new Cipher(randomBytes(KEY_BYTES).toString("base64")));

test.each([
  ["as anticipated is signed once", "job", key, 1],
  ["with another load is signed anew", "another job", key, 2],
  ["under a newer key is signed anew", "job", newerKey, 2],
])("a publish %s", async (_, load, shared, signatures) => {
  sign.mockClear();
  const sealer = new PublishSealer(pair, { sign_pub_messages: true, publish_signing_algorithm: "PKCS1v15-SHA1" });
  sealer.anticipate(Buffer.from("job"), key);
  const envelope = new Fields(await sealer.seal(Buffer.from(load), shared), "a publish");
  expect(String(shared.open(envelope.needBytes("load")))).toBe(load);
  expect(pair.public.verify("sha1", envelope.needBytes("load"), envelope.needBytes("sig"))).toBe(true);
  expect(sign).toHaveBeenCalledTimes(signatures);
});
