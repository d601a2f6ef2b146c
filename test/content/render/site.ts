import { join } from "node:path";
import { loadMasterForTools } from "../../../src/config/load.ts";
import { TopMatcher } from "../../../src/content/pillar/matcher.ts";
import type { Scope, SlsFile } from "../../../src/content/render/scope.ts";
import { renderSettingsOf } from "../../../src/content/render/settings.ts";
import { Templates } from "../../../src/content/render/templates.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import type { Dict, Value } from "../../../src/python/value.ts";
import { folderWith } from "../../config/folder.ts";
import type { Reference } from "../../wire/reference.ts";
import type { Outcome } from "./stock.ts";
import { GRAINS, IMPORTED, MASTER, PILLAR } from "./template-cases.ts";

export function minionScope(): Scope {
  const [grains, pillar] = [loadYaml(GRAINS) as Dict, loadYaml(PILLAR) as Dict];
  const matches: Scope["matches"] = (type, target, id = "web1") =>
    new TopMatcher({}).matchesInTemplate(type, target, { id, path: [], grains, pillar });
  return { grains, pillar, opts: new Map([["id", "web1"]]), matches };
}

/** The texts become the files `app.0`, `app.1` and so on of a pillar. */
export function siteWith(texts: (string | Uint8Array)[], config = "") {
  const files = { ...IMPORTED, ...Object.fromEntries(texts.map((text, index) => [`app/${index}.sls`, text])) };
  const root = folderWith(files);
  const dir = folderWith({
    master: `root_dir: $DIR\npillar_roots: &roots {base: [${root}]}\nfile_roots: *roots\n${MASTER}${config}`,
  });
  const settings = renderSettingsOf(loadMasterForTools(dir));
  const templates = new Templates(settings);
  const slsFiles = texts.map(
    (_, index): SlsFile => ({
      path: join(root, `app/${index}.sls`),
      saltenv: "base",
      sls: `app.${index}`,
      roots: [root],
    }),
  );
  const render = (index: number): Value => templates.render(slsFiles[index] as SlsFile, minionScope());
  return { root, config: join(dir, "master"), settings, templates, slsFiles, render };
}

export const stockRenders = (salt: Reference, { config, slsFiles }: ReturnType<typeof siteWith>): Promise<Outcome[]> =>
  salt.call(
    "pillar_files",
    config,
    GRAINS,
    PILLAR,
    slsFiles.map(({ path, sls }) => [path, sls, {}]),
  );
