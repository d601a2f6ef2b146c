import { expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../../src/config/sizes.ts";
import { REFUSED, Uploads } from "../../../src/content/files/uploads.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { run, succeeded } from "../../support/command.ts";
import { scratchFolder, writeFiles } from "../../support/scratch.ts";
import { makeContext } from "./site.ts";

function makeMaster(file_recv = true) {
  const context = makeContext();
  const cachedir = scratchFolder();
  const uploads = new Uploads(context, { cachedir, file_recv, file_recv_max_size: 1 });
  const push = (load: object) =>
    uploads.receive(new Fields(pack({ path: ["etc", "motd"], loc: 0, data: "text", ...load }), "a request"), "web1");
  const own = (path: string): string => join(cachedir, "minions/web1/files", path);
  return { push, own, cachedir, ...context };
}

test("chunks make a file in the sender's own folder, even if one is sent twice", async () => {
  const { push, own } = makeMaster();
  const chunks = [
    { data: "an older, longer file" },
    { data: "one " },
    { loc: 4, data: "two" },
    { loc: 4, data: "two" },
  ];
  for (const chunk of chunks) expect(await push({ ...chunk, id: "other" })).toBe(true);
  expect(readFileSync(own("etc/motd"), "utf8")).toBe("one two");
  expect(await push({ data: "" })).toBe(true);
  expect(readFileSync(own("etc/motd"), "utf8")).toBe("");
});

test("nothing is taken unless file_recv is on, and the log says so", async () => {
  const { push, cachedir, log } = makeMaster(false);
  expect(await push({})).toBe(false);
  expect(readdirSync(cachedir)).toEqual([]);
  expect(log.lines).toMatchObject([{ message: REFUSED, id: "web1", cause: "file_recv is off" }]);
});

test("a file may reach file_recv_max_size, and not pass it", async () => {
  const { push, own } = makeMaster();
  expect(await push({ data: Buffer.alloc(MiB), size: MiB })).toBe(true);
  expect(await push({ loc: MiB, data: "x" })).toBe(false);
  expect(await push({ size: MiB + 1 })).toBe(false);
  expect(readFileSync(own("etc/motd"))).toHaveLength(MiB);
});

test.each([
  { path: ["..", "data.p"] },
  { path: ["etc", "../../../web2/files/x"] },
  { path: ["/etc", "motd"] },
  { path: ["a\0b"] },
  { path: ["."] },
  { path: [] },
  { path: [1] },
  { path: "etc/motd" },
  { loc: -1 },
  { loc: 0.5 },
  { data: null },
])("%j is refused before anything is made", async (load) => {
  const { push, cachedir } = makeMaster();
  expect(await push(load)).toBe(false);
  expect(readdirSync(cachedir)).toEqual([]);
});

test("a chunk that would leave a gap is refused", async () => {
  const { push, own } = makeMaster();
  await push({});
  expect(await push({ loc: 5 })).toBe(false);
  expect(readFileSync(own("etc/motd"), "utf8")).toBe("text");
});

test("no link leads a push out of the folder, and no pipe holds it up", async () => {
  const { push, own } = makeMaster();
  const outside = scratchFolder();
  writeFiles(outside, { kept: "kept" });
  mkdirSync(own("real"), { recursive: true });
  const links = { folder: outside, file: join(outside, "kept"), dangling: join(outside, "new"), near: "real" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, own(name));
  succeeded(await run(["mkfifo", own("pipe")]));
  for (const path of ["folder/deep/new", "file", "dangling", "dangling/new", "pipe", "real"]) {
    expect([path, await push({ path: path.split("/") })]).toEqual([path, false]);
  }
  expect([readdirSync(outside), readFileSync(join(outside, "kept"), "utf8")]).toEqual([["kept"], "kept"]);
  expect(await push({ path: ["near", "new"] })).toBe(true);
});
