import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { Reference } from "../../wire/reference.ts";
import { makeSite } from "./site.ts";

const RELEASE = "3008.4";

const SETTINGS = [
  {},
  { fileserver_followsymlinks: false },
  { fileserver_ignoresymlinks: true },
  { file_ignore_glob: ["*.swp", "web/far"], file_ignore_regex: ["/\\.git($|/)", "^top"], hash_type: "md5" },
];

// biome-ignore format: a table
const PATHS = [
  "top.sls", "extra", "website", "web", "web//./init.sls/", "web/edit.swp", "web/.git/HEAD", "web/near", "web/up",
  "web/nowhere", "web/far/secret", "../outside/secret", "web/../top.sls", "what?", "|what?", "absent", "",
  "top.sls?saltenv=dev", "top.sls?x&index=2", "top.sls?index=-1", "top.sls?index=9", "top.sls?index=x",
];

/** It forgets `__env__` when given an index, and serves an empty file when the path names another environment. */
function stockIsWrongAbout({ cmd, saltenv, path }: { cmd: string; saltenv: string; path: string }): boolean {
  return (path.includes("index") && saltenv !== "base") || (path.includes("saltenv") && cmd === "_serve_file");
}

const REQUESTS = ["base", "dev", "absent", "2024"].flatMap((saltenv) => [
  ...["_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list"].flatMap((cmd) =>
    ["", "/web/", "web/e"].map((prefix) => ({ cmd, saltenv, prefix })),
  ),
  ...["_file_find", "_file_hash", "_file_hash_and_stat", "_serve_file"].flatMap((cmd) =>
    PATHS.map((path) => ({ cmd, saltenv, path, loc: 0 })).filter((request) => !stockIsWrongAbout(request)),
  ),
  { cmd: "_serve_file", saltenv: "base", path: "top.sls", loc: 2 },
]);

/** Reading a file changes its access time, so that is left out of a `stat`. */
const withoutAccessTime = (reply: unknown): unknown =>
  JSON.parse(JSON.stringify(reply), (_key, value) => (Number.isInteger(value?.[7]) ? value.toSpliced(7, 1) : value));

await describeWithSalt("beside stock's file server", [RELEASE], () => {
  let salt: Reference;
  beforeAll(() => {
    salt = new Reference([stockProgram(RELEASE, "python"), join(import.meta.dir, "stock-reference.py")]);
  });
  afterAll(() => salt.stop());

  test.each(SETTINGS)("replies are the same with %j", async (settings) => {
    const { at, ask } = makeSite(settings);
    for (const { cmd, ...load } of REQUESTS) {
      const stock = withoutAccessTime(await salt.call(at("master"), cmd, load));
      expect([cmd, load, withoutAccessTime(await ask(cmd, load))]).toEqual([cmd, load, stock]);
    }
  });
});
