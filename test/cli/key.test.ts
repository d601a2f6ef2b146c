import { expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../src/wire/public-key.ts";
import { printedJson, run, succeeded } from "../support/command.ts";
import { BRINE, type Settings } from "../support/host.ts";
import { MasterHost } from "../support/master-host.ts";
import { RELEASES, type Software } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { newKey } from "../wire/keys.ts";

// Some tests run several commands.
setDefaultTimeout(120_000);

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

test("--rotate-aes-key beats the config, either way", async () => {
  const master = masterWithKeys();
  succeeded(await master.key(["-y", "-d", "db", "--rotate-aes-key=False"]));
  expect([master.keysIn("minions"), existsSync(dropfileOf(master))]).toEqual([["Zed"], false]);

  const unrotated = masterWithKeys("brine", { rotate_aes_key: false });
  succeeded(await unrotated.key(["-y", "-d", "db", "--rotate-aes-key", "true"]));
  expect(existsSync(dropfileOf(unrotated))).toBeTrue();
});

test("-q with -y changes keys without a word, and still lists them", async () => {
  const master = masterWithKeys();
  expect(await master.key(["-q", "-y", "-a", "web1", "--log-level=info"])).toMatchObject({ code: 0, stdout: "" });
  expect((await master.key(["-q", "-l", "un"])).stdout).toBe("Unaccepted Keys:\nweb2\n");
});

test("the table goes to --out-file, and --out=key beats the config's outputter", async () => {
  const master = masterWithKeys("brine", { output: "json" });
  const file = join(master.root, "keys.txt");
  expect(await master.key(["-l", "rej", "--out=key", "--out-file", file])).toMatchObject({ code: 0, stdout: "" });
  expect(readFileSync(file, "utf8")).toBe("Rejected Keys:\nold\n");
});

test.each([
  ["-y -D --force", "no such option: --force"],
  ["-y -D --rotate-aes-key=no", 'True or False, not "no"'],
  ["-y -D --list-relays", "one action at a time"],
  ["-y -D --at a --here", "not both"],
  ["-y --approve-relay db --at a", "takes no --at"],
  ["--gen-keys ../up", "takes a name"],
  ["--gen-keys new --keysize 1024", "from 2048"],
  ["--gen-keys new -u no-such-account", "an account of this host"],
])("%s is refused", async (words, cause) => {
  const master = masterWithKeys();
  expect(await master.key(words.split(" "))).toMatchObject({ code: 64, stderr: expect.stringContaining(cause) });
  expect(keysOf(master)).toEqual(UNCHANGED);
});

test("only an accepted key is approved as a relay, and that needs no master", async () => {
  const master = masterWithKeys();
  const relays = async () => printedJson(await master.key(["--list-relays", "--out=json"])).relays;
  expect((await master.key(["-y", "--approve-relay", "web1"])).code).toBe(1);
  succeeded(await master.key(["-y", "--approve-relay", "db"]));
  expect(await relays()).toEqual({ db: { by: "approval", globs: null, minion: null } });
  succeeded(await master.key(["-y", "--withdraw-relay", "*"]));
  expect(await relays()).toEqual({});
});

test("--gen-keys needs no config, and keeps a pair that is there", async () => {
  const folder = join(scratchFolder(), "made");
  const generate = () => run([...BRINE, "key", "-c", `${folder}.none`, "--gen-keys=web", `--gen-keys-dir=${folder}`]);
  const { stdout } = succeeded(await generate());
  expect(stdout).toBe(`return:\n    ${fingerprint(readFileSync(join(folder, "web.pub"), "utf8"), "sha256")}\n`);
  expect(statSync(join(folder, "web.pem")).mode).toBe(0o100400);
  expect((await generate()).stdout).toBe(stdout);
});

test("--gen-signature names what it lacks, and overwrites nothing", async () => {
  const master = masterWithKeys();
  const sign = (...words: string[]) => master.key(["--gen-signature", ...words]);
  const failure = (cause: string) => ({ code: 1, stderr: expect.stringContaining(cause) });
  expect(await sign()).toMatchObject(failure("master.pub does not exist"));
  writeFiles(master.pkiDir, { "master.pub": publicPem });
  expect(await sign()).toMatchObject(failure("give --priv or --auto-create"));
  expect(await sign("--priv", join(master.pkiDir, "master.pub"))).toMatchObject(failure("is not a private key"));
  succeeded(await sign("--auto-create"));
  expect(await sign()).toMatchObject(failure("exists already"));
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
        ...["yaml", "txt", "raw"].map((out) => `-l acc --out=${out}`),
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

    test("a pair that Brine made signs the master's key as Salt does", async () => {
      const [stock, ours] = [masterWithKeys(release), masterWithKeys()];
      const made = scratchFolder();
      for (const name of ["master", "signer"]) succeeded(await ours.key(["--gen-keys", name, "--gen-keys-dir", made]));
      const words = ["--gen-signature", "--pub", join(made, "master.pub"), "--priv", join(made, "signer.pem")];
      const signed = async (master: MasterHost) => {
        const { stdout } = await master.key(words);
        // 3008 puts the master's id in front of the file's name.
        const name = readdirSync(master.pkiDir).find((name) => name.endsWith("master_pubkey_signature")) ?? "";
        return [stdout, readFileSync(join(master.pkiDir, name), "utf8")];
      };
      expect(await signed(ours)).toEqual(await signed(stock));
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
