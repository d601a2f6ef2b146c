// A minion checks nothing that it has fetched, so it would install a mix of two versions, or the start of one.
import { expect, test } from "bun:test";
import { renameSync, rmSync } from "node:fs";
import { pack } from "../../../src/wire/msgpack.ts";
import { writeFiles } from "../../support/scratch.ts";
import { makeSite } from "./site.ts";

type Site = ReturnType<typeof makeSite>;

const EDITS: [string, (site: Site) => void][] = [
  ["grows", ({ folder }) => writeFiles(folder, { "second/extra": "a longer text" })],
  ["shrinks", ({ folder }) => writeFiles(folder, { "second/extra": "x" })],
  ["is removed", ({ at }) => rmSync(at("second/extra"))],
];

test.each(EDITS)("a file that %s between two chunks is not served further", async (_how, edit) => {
  const site = makeSite();
  await expect(site.download("extra", "base", () => edit(site))).rejects.toThrow("changed while web1 was fetching it");
});

test.each(EDITS)("a file that %s after its last bytes were sent ends there", async (_how, edit) => {
  const site = makeSite({ file_buffer_size: 100 });
  expect(String(await site.download("extra", "base", () => edit(site)))).toBe("extra");
});

test("a file that is replaced by the same content arrives whole", async () => {
  const { download, folder, at } = makeSite();
  writeFiles(folder, { draft: "extra" });
  expect(String(await download("extra", "base", () => renameSync(at("draft"), at("second/extra"))))).toBe("extra");
});

test("another minion's start does not move a minion to the new version, but its own does", async () => {
  const { download, reply, folder } = makeSite();
  const failing = download("extra", "base", () => {
    writeFiles(folder, { "second/extra": "a longer text" });
    return reply(pack({ cmd: "_serve_file", path: "extra", loc: 0 }), "web2");
  });
  await expect(failing).rejects.toThrow("changed while web1 was fetching it");
  expect(String(await download("extra"))).toBe("a longer text");
});

test("after a restart a file goes on, but one that is gone does not seem to end", async () => {
  const { ask } = makeSite();
  expect(await ask("_serve_file", { path: "extra", loc: 4 })).toEqual({ data: "a", dest: "extra" });
  await expect(ask("_serve_file", { path: "absent", loc: 4 })).rejects.toThrow("changed while web1 was fetching it");
});
