import { expect, test } from "bun:test";
import { rmSync, utimesSync } from "node:fs";
import { findChanges } from "../../../src/content/files/roots/changes.ts";
import { files } from "../../../src/io/files.ts";
import { writeFiles } from "../../support/scratch.ts";
import { makeSite } from "./site.ts";

test("each scan tells what has changed since the last, but for what is ignored", async () => {
  const { at, folder, settings } = makeSite({ file_ignore_glob: ["*.swp"] });
  expect((await findChanges(files, settings)).files.added).toContain(at("first/web/init.sls"));
  expect(await findChanges(files, settings)).toMatchObject({ changed: false });
  writeFiles(folder, { "first/a:b": "", "first/new.swp": "" });
  utimesSync(at("second/top.sls"), 1, 1);
  rmSync(at("second/extra"));
  expect(await findChanges(files, settings)).toEqual({
    backend: "roots",
    changed: true,
    files: { added: [at("first/a:b")], changed: [at("second/top.sls")], removed: [at("second/extra")] },
  });
  expect(await findChanges(files, settings)).toMatchObject({ changed: false });
});
