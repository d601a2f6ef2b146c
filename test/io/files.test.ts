import { expect, test } from "bun:test";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { files } from "../../src/io/files.ts";
import { run, succeeded } from "../support/command.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { until } from "../support/until.ts";

function folderWith(contents: Record<string, string>): (name?: string) => string {
  const folder = scratchFolder();
  writeFiles(folder, contents);
  return (name = "") => join(folder, name);
}

test("reads a file whole or in ranges, up to its end", async () => {
  const path = folderWith({ file: "0123456789" })("file");
  const range = async (offset: number, length: number) => (await files.read(path, { offset, length }))?.toString();
  expect((await files.read(path))?.toString()).toBe("0123456789");
  expect([await range(2, 3), await range(8, 2 ** 40), await range(11, 1)]).toEqual(["234", "89", ""]);
});

test("a path that leads nowhere is undefined", async () => {
  const at = folderWith({ file: "" });
  symlinkSync("loop", at("loop"));
  for (const name of ["absent", "file/below", "loop/below", "x".repeat(300)]) {
    for (const look of [files.read, files.stat, files.list, files.readLink, files.realPath]) {
      expect(await look(at(name))).toBeUndefined();
    }
  }
});

test("a folder or a named pipe is an error to read, not an empty file", async () => {
  const at = folderWith({});
  succeeded(await run(["mkfifo", at("pipe")]));
  await expect(files.read(at())).rejects.toThrow("not a regular file");
  await expect(files.read(at("pipe"))).rejects.toThrow("not a regular file");
});

test("stat follows a link, and list does not", async () => {
  const at = folderWith({ "folder/file": "abc" });
  symlinkSync("folder/file", at("link"));
  expect(await files.stat(at("link"))).toMatchObject({ kind: "file", size: 3 });
  expect((await files.list(at()))?.map(({ name, kind }) => `${name} ${kind}`).sort()).toEqual([
    "folder directory",
    "link symlink",
  ]);
  expect([await files.readLink(at("link")), await files.realPath(at("link"))]).toEqual([
    "folder/file",
    at("folder/file"),
  ]);
});

test.each([true, false])("a write puts a new file in the old one's place (durable: %p)", async (durable) => {
  const at = folderWith({ key: "old" });
  const before = statSync(at("key"));
  await files.write(at("key"), "new", { mode: 0o400, durable });
  const after = statSync(at("key"));
  expect([await Bun.file(at("key")).text(), after.mode & 0o777, readdirSync(at())]).toEqual(["new", 0o400, ["key"]]);
  expect(after.ino).not.toBe(before.ino);
});

test("a failed write leaves no draft", async () => {
  const at = folderWith({ "taken/file": "" });
  await expect(files.write(at("taken"), "new", { mode: 0o600 })).rejects.toThrow();
  expect(readdirSync(at())).toEqual(["taken"]);
});

test("a private folder does not make its parents private", async () => {
  const at = folderWith({ "ordinary/file": "" });
  await files.makeDirectory(at("parent/private"), 0o700);
  expect(statSync(at("parent/private")).mode & 0o777).toBe(0o700);
  expect(statSync(at("parent")).mode).toBe(statSync(at("ordinary")).mode);
});

test("moves, and removes a whole folder or nothing", async () => {
  const at = folderWith({ "folder/file": "", "folder/other": "" });
  await files.move(at("folder/file"), at("kept"));
  await files.remove(at("folder"));
  await files.remove(at("folder"));
  expect(readdirSync(at())).toEqual(["kept"]);
});

test("a watch names what changed, and a missing folder is no error", async () => {
  const at = folderWith({});
  const names: (string | undefined)[] = [];
  const cancels = [at(), at("absent")].map((folder) => files.watch(folder, (name) => names.push(name)));
  writeFiles(at(), { web: "key" });
  expect(await until("a change", () => names[0])).toBe("web");
  for (const cancel of cancels) cancel();
});
