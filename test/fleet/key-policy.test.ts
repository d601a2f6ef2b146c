import { afterEach, expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { loadMaster } from "../../src/config/load.ts";
import { keyPolicy } from "../../src/fleet/key-policy.ts";
import { type Context, closeContext, openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { run, succeeded } from "../support/command.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";

const contexts: Context[] = [];
const PATHS = "pki_dir: /pki\nautosign_file: /sign\nautoreject_file: /reject\nautosign_grains_dir: /grains";

function site(files: Record<string, string | Uint8Array>, config = "") {
  const root = scratchFolder();
  writeFiles(root, { ...files, master: `root_dir: ${root}\n${PATHS}\n${config}` });
  for (const name of Object.keys(files)) chmodSync(join(root, name), 0o644);
  const log = new RecordedLog();
  const context = openContext(system, log, { memory: 1e6, stall_seconds: 30 });
  contexts.push(context);
  const policy = keyPolicy(context, loadMaster(root).settings);
  const judge = (id: string, grains?: object) => policy(id, grains && new Fields(pack(grains), "grains"));
  return { root, log, judge, judgeAll: (...ids: string[]) => Array.fromAsync(ids, (id) => judge(id)) };
}

afterEach(async () => {
  for (const context of contexts.splice(0)) {
    await context.life.end();
    closeContext(context);
  }
});

test("with none of the files, a key is pending", async () => {
  const { judge, log } = site({});
  expect([await judge("web1", { uuid: "1" }), log.lines]).toEqual(["pending", []]);
});

test("rejecting beats autosigning and auto_accept", async () => {
  const files = { sign: "web*", reject: "web2\ndb2" };
  expect(await site(files).judgeAll("web1", "web2", "db1")).toEqual(["accepted", "rejected", "pending"]);
  expect(await site(files, "auto_accept: True").judgeAll("db1", "db2")).toEqual(["accepted", "rejected"]);
});

test.each([
  ["CRLF", "web1\r\n# web2\r\ndb\\d\r\n"],
  ["CR", "web1\r# web2\rdb\\d"],
  ["a BOM, blanks and indents", "\ufeffweb1 \n\n\t# web2\n  db\\d\t\n"],
  ["UTF-16", Buffer.from("\ufeffweb1\r\n# web2\r\ndb\\d\r\n", "utf16le")],
  ["UTF-16, big-endian", Buffer.from("\ufeffweb1\n# web2\ndb\\d\n", "utf16le").swap16()],
])("a file saved with %s", async (_how, sign) => {
  const verdicts = await site({ sign }).judgeAll("web1", "db1", "web2", "# web2");
  expect(verdicts).toEqual(["accepted", "accepted", "pending", "pending"]);
});

test("a file counts from the moment that it is written or changed", async () => {
  const { root, judgeAll } = site({ sign: "web1" });
  expect(await judgeAll("web1", "web2")).toEqual(["accepted", "pending"]);
  writeFiles(root, { sign: "web2" });
  expect(await judgeAll("web1", "web2")).toEqual(["pending", "accepted"]);
});

test("an alternative must match the whole id to be signed, and only its start to be rejected", async () => {
  expect(await site({ sign: "web1|db1" }).judgeAll("web1", "web1.evil")).toEqual(["accepted", "pending"]);
  expect(await site({ reject: "bad|evil" }).judgeAll("bad7", "good")).toEqual(["rejected", "pending"]);
});

test.each([
  [0o646, true, "pending"],
  [0o664, false, "pending"],
  // The file's group is root's own, which Salt does not trust.
  [0o664, true, process.getuid?.() === 0 ? "pending" : "accepted"],
  [0o600, false, "accepted"],
] as const)("with mode %o and permissive_pki_access %p, a listed key is %s", async (mode, permissive, verdict) => {
  const { root, judge, log } = site({ sign: "web1", "grains/uuid": "7" }, `permissive_pki_access: ${permissive}`);
  for (const name of ["sign", "grains/uuid"]) chmodSync(join(root, name), mode);
  expect([await judge("web1"), await judge("db1", { uuid: "7" })]).toEqual([verdict, verdict]);
  expect(log.messages.join().includes("others may write")).toBe(verdict === "pending");
});

test("an autoreject file that cannot be read lets nobody in", async () => {
  const { root, judge, log } = site({}, "auto_accept: True");
  mkdirSync(join(root, "reject"), { mode: 0o755 });
  expect(await judge("web1")).toBe("pending");
  expect(log.lines).toMatchObject([{ setting: "autoreject_file", cause: expect.stringContaining("regular file") }]);
});

test("an id that makes a pattern slow is left pending, and other lines still count", async () => {
  const slow = "(a*)(a*)(a*)(a*)\\1\\2\\3\\4b";
  const id = "a".repeat(200);
  const { judge, log } = site({ sign: slow });
  expect([await judge(id), await judge("aab")]).toEqual(["pending", "accepted"]);
  expect(log.lines[0]).toMatchObject({ setting: "autosign_file", cause: expect.stringContaining(slow) });
  expect(await site({ sign: `${slow}\na*` }).judge(id)).toBe("accepted");
  expect(await site({ reject: slow }, "auto_accept: True").judge(id)).toBe("pending");
});

test("a long list of patterns lets other work run", async () => {
  const sign = Array.from({ length: 5000 }, (_, rack) => `rack${rack}-[0-9]+`).join("\n");
  let turns = 0;
  const counting = setInterval(() => turns++, 0);
  expect(await site({ sign }).judge("rack4999-12")).toBe("accepted");
  clearInterval(counting);
  expect(turns).toBeGreaterThan(10);
});

test("a file in minions_autosign lets in one key, until autosign_timeout", async () => {
  const files = { "pki/minions_autosign/new": "", "pki/minions_autosign/late": "" };
  const longAgo = new Date(Date.now() - 11 * 60_000);
  const { root, judgeAll } = site(files, "autosign_timeout: 10");
  utimesSync(join(root, "pki/minions_autosign/late"), longAgo, longAgo);
  expect(await judgeAll("new", "new", "late", "other")).toEqual(["accepted", "pending", "pending", "pending"]);
  expect(existsSync(join(root, "pki/minions_autosign/late"))).toBeFalse();

  const lasting = site(files, "autosign_timeout: 0");
  utimesSync(join(lasting.root, "pki/minions_autosign/late"), longAgo, longAgo);
  expect(await lasting.judge("late")).toBe("accepted");
});

test.each([
  [{ uuid: "abc" }, "accepted"],
  [{ other: "x", uuid: 42 }, "accepted"],
  [{ uuid: true }, "accepted"],
  [{ uuid: "ab" }, "pending"],
  [{ uuid: "" }, "pending"],
  [{ uuid: null }, "pending"],
  [{ uuid: ["abc"] }, "pending"],
  [{ uuid: "# note" }, "pending"],
  [{ serial: "abc" }, "pending"],
  [{ "../secret": "abc" }, "pending"],
] as const)("a key with the grains %j is %s", async (grains, verdict) => {
  const { judge } = site({ "grains/uuid": "# note\n\nabc\r\n42\nTrue\nNone\n", secret: "abc" });
  expect(await judge("web1", grains)).toBe(verdict);
});

await describeWithSalt("beside Salt's own matching", ["3007.16"], () => {
  test("each line matches the same ids", async () => {
    // biome-ignore format: lists
    const [lines, ids] = [
      ["web1", "web*", "*.example.com", "web1.example.com", "web[0-9]", "web[!1]", "web\\d+", "(web|db)1", "web?", "[", "web1 # note", "^db.*$", "é+"],
      ["we", "web", "web1", "web2", "web12", "webbb", "WEB1", "db1", "web1.example.com", "web1-example.com", "[", "web!", "éé"],
    ];
    const script = join(import.meta.dir, "autosign-reference.py");
    const { stdout } = succeeded(await run([stockProgram("3007.16", "python"), script, JSON.stringify([lines, ids])]));
    const ours = await Array.fromAsync(lines, async (sign) => {
      const verdicts = await site({ sign }).judgeAll(...ids);
      return ids.filter((_id, index) => verdicts[index] === "accepted");
    });
    expect(ours).toEqual(JSON.parse(stdout));
  });
});
