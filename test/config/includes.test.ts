import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { loadMaster } from "../../src/config/load.ts";
import { folderWith, mistakesIn } from "./folder.ts";

test("include beats master.d, whose later files beat its earlier ones and the main file", () => {
  const dir = folderWith({
    master: "timeout: 1\nsyndic_wait: 1\ngather_job_timeout: 1\npublish_session: 1\ninclude: [extra/*, absent]",
    "master.d/a.conf": "syndic_wait: 2\ngather_job_timeout: 2\npublish_session: 2",
    "master.d/b.conf": "gather_job_timeout: 3\npublish_session: 3",
    "master.d/c.conf.rpmsave": "timeout: 9",
    "master.d/.d.conf": "timeout: 9",
    "extra/one": "publish_session: 4",
  });
  expect(loadMaster(dir).settings).toMatchObject({
    timeout: 1,
    syndic_wait: 2,
    gather_job_timeout: 3,
    publish_session: 4,
  });
});

test("files in master.d merge with each other, and replace the main file's setting whole", () => {
  const dir = folderWith({
    master: "file_roots: {old: [/old]}",
    "master.d/a.conf": "file_roots: {base: [/a]}",
    "master.d/b.conf": "file_roots: {base: [/b, /a], dev: [/dev]}",
  });
  expect(loadMaster(dir).settings.file_roots).toEqual({ base: ["/a", "/b"], dev: ["/dev"] });
});

test("a loop of includes is named", () => {
  expect(mistakesIn(loadMaster, { master: "include: a", a: "\ninclude: master" })).toEqual([
    "a:2: include: includes form a loop: master -> a -> master",
  ]);
});

test("an included file that cannot be read is a mistake, since it may hold a rule", () => {
  const withDeadLink = (dir: string) => {
    symlinkSync("gone", join(dir, "master.d/b.conf"));
    loadMaster(dir);
  };
  expect(mistakesIn(withDeadLink, { "master.d/a.conf/file": "" })).toEqual([
    "master.d/a.conf: cannot be read: it is a folder",
    "master.d/b.conf: cannot be read: it does not exist, or is a link to nothing",
  ]);
});
