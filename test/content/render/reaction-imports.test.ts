import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { loadMasterForTools } from "../../../src/config/load.ts";
import { reactionTask } from "../../../src/content/reactions/task.ts";
import { renderSettingsOf } from "../../../src/content/render/settings.ts";
import { Templates } from "../../../src/content/render/templates.ts";
import { decodeValue } from "../../../src/python/value.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { folderWith } from "../../config/folder.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { attempt, type Outcome, startStock } from "./stock.ts";

const RELEASE = "3008.4";
const NAMES = ["plain", "old.bak", "shadowed", "near", "far"];
const RULES = "file_ignore_glob: ['*.bak']\nfile_ignore_regex: ['/first/shadowed$']\nfileserver_followsymlinks: False";

await describeWithSalt("a reaction's imports", [RELEASE], () => {
  test.each([
    ["", ["plain", "old", "first", "plain", "outside"]],
    [RULES, ["plain", null, "second", "plain", null]],
  ])("come from what the file server would serve: %j", async (rules, expected) => {
    const dir = folderWith({
      master: `root_dir: $DIR\nfile_roots: {base: [$DIR/first, $DIR/second]}\n${rules}`,
      "reaction.sls": NAMES.map((name) => `- {% include '${name}' ignore missing %}\n`).join(""),
      "first/plain": "plain",
      "first/old.bak": "old",
      "first/shadowed": "first",
      "second/shadowed": "second",
      outside: "outside",
    });
    symlinkSync("plain", join(dir, "first/near"));
    symlinkSync("../outside", join(dir, "first/far"));
    const settings = loadMasterForTools(dir);
    const render = reactionTask(
      { ...settings, roots: settings.file_roots.base },
      new Templates(renderSettingsOf(settings)),
    );
    const path = join(dir, "reaction.sls");
    const packed = Buffer.from(render({ path, tag: "a", data: pack({}) }));
    expect(unpack(packed)).toEqual(expected);

    const salt = startStock(RELEASE);
    const stock = await salt
      .call<Outcome[]>("reaction_files", join(dir, "master"), [[path, "", {}]])
      .finally(() => salt.stop());
    expect(stock).toEqual([attempt(() => decodeValue(packed))]);
  });
});
