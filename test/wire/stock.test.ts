import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join as joinPath } from "node:path";
import fc from "fast-check";
import { Cipher } from "../../src/wire/cipher.ts";
import { Fields } from "../../src/wire/fields.ts";
import { compileGlob } from "../../src/wire/glob.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { cleanPem, encryptionHash, fingerprint, signingHash } from "../../src/wire/public-key.ts";
import { countValues } from "../../src/wire/scan.ts";
import { RELEASES } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { join, SEEDED } from "./feed.ts";
import { newKey } from "./keys.ts";
import { Reference } from "./reference.ts";

const { pair, privatePem, publicPem } = newKey();
const crlfPem = `\r\n${publicPem.replaceAll("\n", "\r\n")}\r\n`;
const folder = scratchFolder();
writeFiles(folder, { "key.pem": privatePem, "key.pub": publicPem, "crlf.pub": crlfPem });
const path = (name: string): string => joinPath(folder, name);

const textOf = (characters: string, maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...characters), maxLength });

for (const release of RELEASES) {
  await describeWithSalt(`against the code of Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = new Reference([stockProgram(release, "python"), joinPath(import.meta.dir, "stock-reference.py")]);
    });
    afterAll(() => salt.stop());

    test.each([undefined, "0123456789abcdef".repeat(2)])("each opens what the other seals, nonce %p", async (nonce) => {
      const cipher = new Cipher(await salt.call("new_key"));
      for (const length of [...Array(34).keys(), 70_000]) {
        const value = "x".repeat(length);
        expect(await salt.call<string>("open", cipher.keyString, cipher.seal(pack(value), nonce), nonce)).toBe(value);
        const opened = cipher.open(await salt.call("seal", cipher.keyString, value, nonce), nonce);
        expect(opened && unpack(opened)).toBe(value);
      }
    });

    describe.each([
      ["SHA1", "sha1"],
      ["SHA224", "sha224"],
    ] as const)("%s", (name, hash) => {
      const data = join("a session key");

      test("each decrypts the other's OAEP", async () => {
        const algorithm = `OAEP-${name}`;
        expect(encryptionHash(algorithm)).toBe(hash);
        expect(await salt.call<Buffer>("decrypt", path("key.pem"), pair.public.encrypt(hash, data), algorithm)).toEqual(
          data,
        );
        expect(await pair.decrypt(hash, await salt.call("encrypt", path("key.pub"), data, algorithm))).toEqual(data);
      });

      test("signatures are the same bytes", async () => {
        const algorithm = `PKCS1v15-${name}`;
        expect(signingHash(algorithm)).toBe(hash);
        const theirs = await salt.call<Buffer>("sign", path("key.pem"), data, algorithm);
        expect(await pair.sign(hash, data)).toEqual(theirs);
        expect(pair.public.verify(hash, data, theirs)).toBe(true);
      });
    });

    // Half of all signatures take the mirrored form, so forty messages meet both.
    test("X9.31 signatures are the same bytes", async () => {
      for (const message of ["salt", ...Array.from({ length: 39 }, (_, index) => `${index}`.padStart(64, "f"))]) {
        const theirs = await salt.call<Buffer>("sign_x931", path("key.pem"), join(message));
        expect(await pair.signX931(join(message))).toEqual(theirs);
        expect(pair.public.verifyX931(join(message), theirs)).toBe(true);
      }
    });

    test("keys have the same fingerprint and the same clean form", async () => {
      for (const [file, pem] of Object.entries({ "key.pub": publicPem, "crlf.pub": crlfPem })) {
        expect(cleanPem(pem)).toBe(await salt.call("clean", pem));
        for (const hash of ["md5", "sha256", "sha512"]) {
          expect(fingerprint(pem, hash)).toBe(await salt.call("finger", path(file), hash));
        }
      }
    });

    test("a rewritten load means the same to Salt", async () => {
      const load = new Fields(await salt.call("oddities"), "the load").rewrite(["tok"], { id: pack("web") });
      expect(await salt.call<string>("show", load)).toBe(
        "{'return': [1.0, 18446744073709551615, b'\\xff', {1: 1, None: 2}, datetime.datetime(2020, 1, 2, 0, 0)], 'id': 'web'}",
      );
    });

    test("the deepest value that Salt can pack is accepted", async () => {
      const packed = await salt.call<Buffer>("deepest");
      expect(packed.length).toBeGreaterThan(500);
      expect(countValues(packed)).toBe(packed.length);
    });

    test("globs match what Python's fnmatch matches", async () => {
      const characters = "abc-]![^\\./\n😀";
      const members = fc
        .tuple(fc.constantFrom("[", "[!"), textOf("abc--]^\\😀", 5))
        .map(([open, body]) => `${open}${body}]`);
      const pattern = fc.array(fc.oneof(members, textOf(`${characters}**??`, 3)), { maxLength: 3 });
      const patterns = fc.sample(pattern, { ...SEEDED, numRuns: 3000 }).map((parts) => parts.join(""));
      const names = [...new Set([...characters, ...fc.sample(textOf(characters, 4), SEEDED)])];
      const expected = await salt.call<string[][]>("filter", patterns, names);
      expect(expected.filter((matches) => matches.length > 0).length).toBeGreaterThan(1000);
      for (const [index, pattern] of patterns.entries()) {
        expect({ pattern, matches: names.filter(compileGlob(pattern)) }).toEqual({
          pattern,
          matches: expected[index] ?? [],
        });
      }
    });
  });
}
