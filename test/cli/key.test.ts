import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { run, succeeded } from "../support/command.ts";
import { BRINE, type Settings } from "../support/host.ts";
import { MasterHost } from "../support/master-host.ts";
import { RELEASES, type Software } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { newKey } from "../wire/keys.ts";

const FOLDERS = ["minions", "minions_pre", "minions_rejected", "minions_denied"] as const;
const { publicPem } = newKey();

function masterWithKeys(software: Software = "brine", settings: Settings = {}): MasterHost {
  const master = new MasterHost({ software, settings });
  const paths = [
    "minions/db",
    "minions/Zed",
    "minions_pre/web1",
    "minions_pre/web2",
    "minions_rejected/old",
    "minions_denied/twin",
  ];
  writeFiles(master.pkiDir, Object.fromEntries(paths.map((path) => [path, publicPem])));
  mkdirSync(master.cacheDir, { recursive: true });
  return master;
}

const keysOf = (master: MasterHost): string[] => FOLDERS.map((folder) => master.keysIn(folder).join());
const dropfileOf = (master: MasterHost): string => join(master.cacheDir, ".dfn");
const UNCHANGED = ["Zed,db", "web1,web2", "old", "twin"];

test("with no action, all keys are listed", async () => {
  const master = masterWithKeys();
  writeFiles(master.pkiDir, { "minions/.key_cache": "", "minions/folder/file": "" });
  expect((await master.key([])).stdout).toBe(
    "Accepted Keys:\nZed\ndb\nDenied Keys:\ntwin\nUnaccepted Keys:\nweb1\nweb2\nRejected Keys:\nold\n",
  );
});

test.each([
  ["-a", "\n", ["Zed,db,web1", "web2", "old", "twin"]],
  ["-a", "n\n", UNCHANGED],
  ["-a", "", UNCHANGED],
  ["-d", "\n", UNCHANGED],
  ["-d", "Y\n", ["Zed,db", "web2", "old", "twin"]],
])("%s with the answer %j", async (action, answer, keys) => {
  const master = masterWithKeys();
  const { stdout } = await run([
    "sh",
    "-c",
    'printf %s "$0" | "$@"',
    answer,
    ...BRINE,
    "key",
    "-c",
    master.configDir,
    action,
    "web1",
  ]);
  expect(stdout).toContain("Unaccepted Keys:\nweb1\nProceed? ");
  expect(keysOf(master)).toEqual(keys);
});

test("a glob that matches nothing fails", async () => {
  expect(await masterWithKeys().key(["-a", "db", "-y"])).toMatchObject({
    code: 1,
    stdout: "The key glob 'db' does not match any unaccepted keys.\n",
  });
});

test("a word after -D deletes nothing", async () => {
  const master = masterWithKeys();
  expect((await master.key(["-y", "-D", "web1"])).code).toBe(64);
  expect(keysOf(master)).toEqual(UNCHANGED);
});

test("what is not a key stays pending, and the rest are accepted", async () => {
  const master = masterWithKeys();
  writeFiles(master.pkiDir, { "minions_pre/web1": "garbage" });
  const { code, stderr } = await master.key(["-A", "-y"]);
  expect([code, stderr]).toEqual([
    1,
    "brine key: cannot accept the key of web1: a key is not a public key in PEM form\n",
  ]);
  expect(keysOf(master)).toEqual(["Zed,db,web2", "web1", "old", "twin"]);
});

test("the master's private key is never printed", async () => {
  const master = masterWithKeys();
  writeFiles(master.pkiDir, { "master.pem": "secret" });
  expect(succeeded(await master.key(["-P"])).stdout).not.toContain("secret");
});

test("a new shared key is asked for only when a key is taken away", async () => {
  const master = masterWithKeys("brine", { id: "top" });
  succeeded(await master.key(["-a", "web1", "-y"]));
  expect(existsSync(dropfileOf(master))).toBeFalse();
  succeeded(await master.key(["-d", "web1", "-y"]));
  expect([readFileSync(dropfileOf(master), "utf8"), statSync(dropfileOf(master)).mode]).toEqual(["top", 0o100400]);

  const unrotated = masterWithKeys("brine", { rotate_aes_key: false });
  succeeded(await unrotated.key(["-D", "-y"]));
  expect(existsSync(dropfileOf(unrotated))).toBeFalse();
});

/** Salt's releases do not agree on the order in which they report the keys that they have changed. */
function parts(stdout: string): { table: string | undefined; reports: string[] } {
  const [table, ...reports] = stdout.split(/^(?=Key for minion )/m);
  return { table, reports: reports.sort() };
}

for (const release of RELEASES) {
  await describeWithSalt(`beside salt-key ${release}`, [release], () => {
    test("the same commands print the same and leave the same keys", async () => {
      const [stock, ours] = [masterWithKeys(release), masterWithKeys()];
      for (const words of [
        "-L --force-color",
        "-l un --out=json",
        "-p web*",
        // 3008's salt-key hashes the whole file, so its fingerprints are not those that a minion shows.
        ...(release === "3008.4" ? [] : ["-f db,web1", "-f twin --out=json"]),
        "-y -a nobody --include-all",
        "-y -a web1,old --include-rejected",
        "-y -r *b* --include-accepted",
        "-y -A --include-denied",
        "-y -D",
      ]) {
        const [expected, actual] = await Promise.all([stock.key(words.split(" ")), ours.key(words.split(" "))]);
        expect([words, parts(actual.stdout), keysOf(ours)]).toEqual([words, parts(expected.stdout), keysOf(stock)]);
      }
    });

    test("a running stock master passes the event on, and changes its shared key", async () => {
      const master = await masterWithKeys(release, { loop_interval: 1 }).start();
      using bus = await master.events();
      succeeded(await master.brine("key", ["-y", "-d", "db"]));
      expect((await bus.waitFor("salt/key")).data).toMatchObject({ act: "delete", id: "db", result: true });
      await bus.waitFor("key");
      expect(existsSync(dropfileOf(master))).toBeFalse();
      await master.stop();
    });
  });
}
