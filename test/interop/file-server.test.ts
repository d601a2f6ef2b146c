// Stock Salt is the oracle: one host is started as stock and then as Brine, and both are asked the same things.
import { beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { printedJson, run, succeeded } from "../support/command.ts";
import type { Settings } from "../support/host.ts";
import { MasterHost } from "../support/master-host.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { stockMinions } from "./fleet.ts";

const MiB = 1024 * 1024;
const ORACLE: Release = "3008.4";

const SITES: Record<string, Settings> = {
  "default settings": {},
  "changed settings": {
    renderer: "jinja|json",
    failhard: true,
    state_top: "main.sls",
    state_top_saltenv: "dev",
    top_file_merging_strategy: "same",
    env_order: ["dev", "base"],
    default_top: "dev",
    nodegroups: { web: "L@web1,web2", db: ["db1", "db2"] },
    state_auto_order: false,
    state_events: true,
    state_aggregate: ["pkg"],
    jinja_env: { trim_blocks: true },
    jinja_sls_env: { line_statement_prefix: "%" },
    jinja_lstrip_blocks: true,
    jinja_trim_blocks: true,
    hash_type: "sha512",
    file_buffer_size: 65_536,
    file_ignore_glob: ["*.swp"],
    file_ignore_regex: ["/\\.git($|/)"],
  },
};

const LISTINGS = ["_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list"];
const PATHS = ["app/run.sh", "app/empty.txt", "app/naïve name.txt", "app/link", "app/edit.swp", "shadowed", "absent"];

const REQUESTS: Settings[] = [
  { cmd: "_master_opts" },
  { cmd: "_master_opts", env_only: true },
  { cmd: "_file_envs" },
  ...LISTINGS.flatMap((cmd) => [
    ...["", "app", "app/", "app/deep/", "absent"].map((prefix) => ({ cmd, saltenv: "base", prefix })),
    ...["dev", "absent"].map((saltenv) => ({ cmd, saltenv, prefix: "" })),
  ]),
  ...["_file_hash", "_file_find", "_serve_file"].flatMap((cmd) => [
    ...PATHS.map((path) => ({ cmd, saltenv: "base", path, loc: 0 })),
    { cmd, saltenv: "dev", path: "shadowed", loc: 0 },
    { cmd, saltenv: "base", path: "../dev/shadowed", loc: 0 },
  ]),
  ...[0, MiB, 2 * MiB].map((loc) => ({ cmd: "_serve_file", saltenv: "base", path: "app/blob.bin", loc })),
];

/** Fills a folder with files of every awkward kind, and gives the `file_roots` that serve them. */
function makeFileRoots(folder: string): Settings {
  writeFiles(folder, {
    "first/app/run.sh": "#!/bin/sh\n",
    "first/app/empty.txt": "",
    "first/app/naïve name.txt": "grüße\r\n",
    "first/app/blob.bin": randomBytes(MiB + 1_000),
    "first/app/deep/er/leaf": "leaf\n",
    "first/app/edit.swp": "ignored by glob\n",
    "first/app/.git/HEAD": "ignored by regex\n",
    "first/apple": "shares a prefix with app\n",
    "first/shadowed": "from the first root\n",
    "second/shadowed": "from the second root\n",
    "second/app/extra": "only in the second root\n",
    "dev/shadowed": "from dev\n",
  });
  chmodSync(join(folder, "first/app/run.sh"), 0o755);
  mkdirSync(join(folder, "first/app/hollow"));
  symlinkSync("run.sh", join(folder, "first/app/link"));
  return { base: [join(folder, "first"), join(folder, "second")], dev: [join(folder, "dev")] };
}

/** Serving a file changes its access time, so that is left out of a `stat`. */
function withoutAccessTime(reply: unknown): unknown {
  const { stat } = (reply ?? {}) as { stat?: number[] };
  return stat ? { ...(reply as object), stat: stat.toSpliced(7, 1) } : reply;
}

async function askAll(minion: MinionHost): Promise<Record<string, unknown>> {
  const script = [stockProgram(ORACLE, "python"), join(import.meta.dir, "ask_master.py")];
  const outcome = succeeded(await run([...script, join(minion.configDir, "minion"), JSON.stringify(REQUESTS)]));
  const { replies = [] } = printedJson<unknown[]>(outcome);
  // Stock lists the environments in the order of a Python set, which changes from run to run.
  (replies[REQUESTS.findIndex(({ cmd }) => cmd === "_file_envs")] as string[]).sort();
  return Object.fromEntries(replies.map((reply, index) => [JSON.stringify(REQUESTS[index]), withoutAccessTime(reply)]));
}

function describeFile(path: string): string {
  const stat = lstatSync(path);
  if (stat.isSymbolicLink()) return `link to ${readlinkSync(path)}`;
  if (stat.isDirectory()) return "folder";
  return `${(stat.mode & 0o777).toString(8)} ${Bun.hash(readFileSync(path))}`;
}

/** Copies salt://app to a new folder with `file.recurse`, and describes what arrived. */
async function recurse(minion: MinionHost): Promise<Record<string, string>> {
  const folder = scratchFolder();
  const options = ["source=salt://app", "include_empty=True", "keep_symlinks=True", "file_mode=keep"];
  // A cache of its own, or the second master would not be asked for the files.
  minion.configure("minion", { cachedir: `cache-${minion.master.software}` });
  const args = ["--retcode-passthrough", "state.single", "file.recurse", `name=${folder}`, ...options];
  succeeded(await minion.stock(minion.software as Release, "salt-call", args));
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return Object.fromEntries(names.map((name) => [name, describeFile(join(folder, name))]));
}

for (const [site, settings] of Object.entries(SITES)) {
  await describeWithSalt(`Brine's file server beside stock's, with ${site}`, RELEASES, () => {
    let minions: MinionHost[];
    let asker: MinionHost;
    let stockReplies: Record<string, unknown>;
    let stockCopies: Record<string, string>[];

    beforeAll(async () => {
      const master = new MasterHost({ software: ORACLE, settings });
      master.configure("master", { file_roots: makeFileRoots(master.fileRoot) });
      minions = stockMinions(master);
      asker = minions[RELEASES.indexOf(ORACLE)] as MinionHost;
      await master.start();
      stockReplies = await askAll(asker);
      stockCopies = await Promise.all(minions.map(recurse));
      await master.restart("brine");
    });

    test("master options, lists, hashes and chunks are the same", async () => {
      expect(stockReplies['{"cmd":"_master_opts"}']).toMatchObject({ file_roots: { base: [], dev: [] } });
      expect(await askAll(asker)).toEqual(stockReplies);
    });

    test("file.recurse makes the same files on a minion of each release", async () => {
      for (const copy of stockCopies) expect(copy).toMatchObject({ hollow: "folder", link: "link to run.sh" });
      expect(await Promise.all(minions.map(recurse))).toEqual(stockCopies);
    });
  });
}
