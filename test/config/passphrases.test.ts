import { afterAll, beforeAll, expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { loadMaster } from "../../src/config/load.ts";
import { system } from "../../src/io/system.ts";
import { loadKeyPair } from "../../src/link/key-pair.ts";
import { run, succeeded } from "../support/command.ts";
import { BRINE } from "../support/host.ts";
import { RELEASES } from "../support/releases.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";
import { folderWith } from "./folder.ts";

setDefaultTimeout(120_000);

const ONE = "p\u00e4ss one";
const PHRASES = `root_dir: $DIR\npki_dir: pki\nkey_pass: ${ONE}\nsigning_key_pass: two\n`;

const masterKey = (dir: string) => loadKeyPair(system, loadMaster(dir).settings, "master");
const textOf = (dir: string, name: string): string => readFileSync(join(dir, "pki", name), "utf8");
const sign = (dir: string, ...flags: string[]) => run([...BRINE, "key", "-c", dir, "--gen-signature", ...flags]);

test("a key that key_pass does not open stops the start, and is not replaced", async () => {
  const dir = folderWith({ master: PHRASES });
  await masterKey(dir);
  const { settings } = loadMaster(dir);
  const made = textOf(dir, "master.pem");
  const openWith = (key_pass: string | null) => loadKeyPair(system, { ...settings, key_pass }, "master");
  await expect(openWith("wrong")).rejects.toThrow("key_pass does not open it");
  await expect(openWith(null)).rejects.toThrow("it has a passphrase");
  expect(textOf(dir, "master.pem")).toBe(made);
});

for (const release of RELEASES) {
  await describeWithSalt(`keys with passphrases, and Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = new Reference([stockProgram(release, "python"), join(import.meta.dir, "stock-reference.py")]);
    });
    afterAll(() => salt.stop());

    test("Brine opens one that Salt made, as the master's key and as a signing key", async () => {
      const dir = folderWith({ master: PHRASES.replace("two", ONE), "pki/minions/.keep": "" });
      await salt.call("master_key", dir);
      expect(textOf(dir, "master.pem")).toContain("ENCRYPTED");
      expect((await masterKey(dir)).public.pem).toBe(textOf(dir, "master.pub").trim());
      succeeded(await sign(dir, `--priv=${dir}/pki/master.pem`));
    });

    test("Salt opens those that Brine made", async () => {
      const dir = folderWith({ master: PHRASES });
      await masterKey(dir);
      succeeded(await sign(dir, "--auto-create"));
      const made = textOf(dir, "master.pem");
      expect(made).toContain("ENCRYPTED");
      await salt.call("master_key", dir);
      expect(textOf(dir, "master.pem")).toBe(made);
      expect(await salt.call("key_size", join(dir, "pki/master_sign.pem"), "two")).toBe(2048);
    });
  });
}
