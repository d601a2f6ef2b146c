/** A master's config and pillar tree on disk, and its pillars from Brine and from stock Salt. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { loadMasterForTools } from "../../../src/config/load.ts";
import type { MasterSettings } from "../../../src/config/settings.ts";
import { type Bridge, NO_BRIDGE } from "../../../src/content/bridge/bridge.ts";
import { DEFAULT_LIMITS, withinLimits } from "../../../src/content/jinja/limits.ts";
import { type SiteSalt, withSalt } from "../../../src/content/jinja/releases.ts";
import { type Compiled, type CompilerParts, PillarCompiler } from "../../../src/content/pillar/compiler.ts";
import { readRequest } from "../../../src/content/pillar/request.ts";
import type { PillarSetup } from "../../../src/content/pillar/setup.ts";
import { type PillarArgs, pillarTask } from "../../../src/content/pillar/task.ts";
import { renderSettingsOf } from "../../../src/content/render/settings.ts";
import { Templates } from "../../../src/content/render/templates.ts";
import { system } from "../../../src/io/system.ts";
import { repr } from "../../../src/python/repr.ts";
import { decodeValue, type Value } from "../../../src/python/value.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { run, succeeded } from "../../support/command.ts";
import type { Release } from "../../support/releases.ts";
import { scratchFolder, writeFiles } from "../../support/scratch.ts";
import { stockProgram } from "../../support/stock.ts";

export type Load = { id?: string; grains?: object; [choice: string]: unknown };

export interface Tree {
  /** By their paths under the site's folder. The default root is `base/`. */
  files: Record<string, string | Uint8Array>;
  /** `$ROOT` stands for the site's folder. */
  settings?: Record<string, unknown>;
  loads?: Load[];
}

export const GRAINS = {
  os: "Debian",
  os_family: "Debian",
  kernel: "Linux",
  roles: ["web", "cache"],
  ipv4: ["127.0.0.1", "192.0.2.7"],
  ipv6: ["2001:db8::7"],
  site: { rack: 7, name: "north" },
};

const filledIn = (load: Load) => ({ id: "web1", grains: GRAINS, ...load });

export class Site {
  readonly root = scratchFolder();
  readonly configDir = join(this.root, "etc");
  readonly settings: MasterSettings;
  readonly loads: Load[];
  /** How many pillars Brine's own renderer has been asked for. */
  renders = 0;
  /** The release that Brine's own renderer takes the host to have. */
  salt: SiteSalt = "none";
  private readonly compilers = new Map<Bridge, PillarCompiler>();

  constructor({ files, settings, loads = [{}] }: Tree) {
    const config = { root_dir: "$ROOT", pillar_roots: { base: ["$ROOT/base"] }, file_roots: { base: [] }, ...settings };
    writeFiles(this.root, {
      ...files,
      "etc/master": stringify(config, { version: "1.1" }).replaceAll("$ROOT", this.root),
    });
    this.settings = loadMasterForTools(this.configDir);
    this.loads = loads;
  }

  /** It renders on this thread, since a thread for each of a hundred sites would take too long. */
  readonly renderer = {
    open: (_name: string, setup: PillarSetup) => {
      const compile = pillarTask(setup, new Templates(renderSettingsOf(this.settings)));
      return async (args: PillarArgs) => {
        this.renders++;
        return withSalt(this.salt, () => withinLimits(DEFAULT_LIMITS, () => compile(args)));
      };
    },
  } as CompilerParts["renderer"];

  compiler(bridge = NO_BRIDGE): PillarCompiler {
    const parts = { files: system.files, renderer: this.renderer, bridge };
    return this.compilers.getOrInsertComputed(bridge, () => new PillarCompiler(this.settings, parts));
  }

  compile(load: Load = {}, bridge = NO_BRIDGE): Promise<Compiled> {
    const filled = filledIn(load);
    const request = readRequest(new Fields(pack(filled), "a load"), filled.id, this.settings, () => {});
    return this.compiler(bridge).compile(request, () => {});
  }

  /** As Python would print it, which shows types and key order. */
  async spelled(load: Load = {}, bridge = NO_BRIDGE): Promise<string> {
    return repr(decodeValue((await this.compile(load, bridge)).pillar));
  }
}

/** For each site, the pillar of each of its loads, spelled in the same way. */
export async function stockPillars(
  release: Release,
  sites: Site[],
  env: Record<string, string> = {},
): Promise<string[][]> {
  const folder = scratchFolder();
  const file = join(folder, "cases");
  writeFiles(folder, { cases: pack(sites.map((site) => [join(site.configDir, "master"), site.loads.map(filledIn)])) });
  const script = join(import.meta.dir, "stock-pillars.py");
  succeeded(await run([stockProgram(release, "python"), script, file], { env, timeoutMs: 3_600_000 }));
  return (decodeValue(readFileSync(file)) as Value[][]).map((pillars) => pillars.map((pillar) => repr(pillar)));
}
