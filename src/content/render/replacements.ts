/** A site can replace Salt's modules and renderers with its own, or turn them off. What is built in must then yield. */
import { join, resolve } from "node:path";
import { plain } from "../../config/tree.ts";
import { unsupported } from "../jinja/failures.ts";
import { statOf } from "./disk.ts";
import type { RenderSettings } from "./settings.ts";

type Kind = "modules" | "renderers" | "matchers";

/** Any of these, if it is set, may change what a name of this kind means. */
const SWITCHES = {
  modules: ["whitelist_modules", "providers"],
  renderers: ["disable_renders", "use_yamlloader_old"],
  matchers: ["disable_matchers"],
};

/** Salt finds nothing in a folder that it may not read. */
function exists(path: string): boolean {
  try {
    return statOf(path) !== undefined;
  } catch {
    return false;
  }
}

export class Replacements {
  private readonly folders: Record<Kind, string[]>;

  constructor(private readonly settings: RenderSettings) {
    const root = resolve(this.listed("root_dir")[0] ?? "/");
    const [own = join(settings.cachedir, "extmods")] = this.listed("extension_modules");
    const extensions = own.startsWith(`${root}/`) ? own : join(root, own);
    const foldersOf = (kind: Kind, setting: string): string[] => [
      join(extensions, kind),
      ...this.listed(setting),
      ...this.listed("module_dirs").flatMap((folder) => [join(folder, kind), join(folder, `_${kind}`)]),
    ];
    this.folders = {
      modules: foldersOf("modules", "module_dirs"),
      renderers: foldersOf("renderers", "render_dirs"),
      matchers: foldersOf("matchers", "matchers_dirs"),
    };
  }

  /** Declines unless `name` is the one that comes with Salt. */
  check(kind: Kind, name: string): void {
    const setting = SWITCHES[kind].find((each) => this.listed(each).length > 0);
    if (setting) unsupported(`rendering with ${setting}`);
    if (kind === "modules" && this.listed("disable_modules").includes(name)) unsupported(`the disabled module ${name}`);
    for (const folder of this.folders[kind]) {
      const own = exists(folder) && [`${name}.py`, name].map((file) => join(folder, file)).find(exists);
      if (own) unsupported(`the site's own ${own}`);
    }
  }

  private listed(setting: string): string[] {
    const tree = this.settings.written.get(setting);
    if (!tree?.value) return [];
    return tree.value instanceof Map ? [...tree.value.keys()] : [plain(tree)].flat().map(String);
  }
}
