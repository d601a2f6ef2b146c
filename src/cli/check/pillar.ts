/** `brine check --pillar`: compiles each accepted minion's pillar as a daemon would, and again with Salt alone. */
import { existsSync } from "node:fs";
import { cp, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import { type Bridge, openBridge, TaskError } from "../../content/bridge/bridge.ts";
import { PillarCompiler } from "../../content/pillar/compiler.ts";
import { errorsIn } from "../../content/pillar/errors.ts";
import { taskArguments } from "../../content/pillar/request.ts";
import { Renderer } from "../../content/render/renderer.ts";
import { listKeys } from "../../fleet/key-folders.ts";
import { readSaltCache } from "../../fleet/salt-data-cache.ts";
import { type Context, closeContext, openContext } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import { system } from "../../io/system.ts";
import { openLog } from "../../observe/log.ts";
import { messageOf } from "../../observe/message.ts";
import { decodeValue } from "../../python/value.ts";
import { differences } from "./pillar-differences.ts";

const PATHS_SHOWN = 10;
const FAILS = "Salt compiles it with errors";
/** What external sources and templates may read of Salt's minion data cache. */
const DATA_FOLDERS = ["minions", "grains", "pillar", "mine"];

/** Nothing here holds a value from a pillar. */
export interface PillarComparison {
  compared: number;
  differing: { id: string; what: string }[];
  /** Salt compiles these for Brine too. */
  handedOver: { id: string; why: string }[];
  unchecked: { id: string; why: string }[];
}

/** Throws if this host has no Salt. */
export async function comparePillars(settings: MasterSettings): Promise<PillarComparison> {
  await using cleanUp = new AsyncDisposableStack();
  const cachedir = await mkdtemp(join(tmpdir(), "brine-check-"));
  cleanUp.defer(() => rm(cachedir, { recursive: true, force: true }));
  await standIn(cachedir, settings.cachedir);
  // What Salt logs about a pillar may quote it.
  const context = openContext(system, await openLog("silent"), settings.brine);
  cleanUp.defer(() => context.life.end().then(() => closeContext(context)));
  const bridge = await openBridge(context, settings, { overrides: { cachedir } });
  bridge.need("brine check --pillar");
  return await compareAll(context, settings, bridge);
}

/** Salt writes to its `cachedir` as it compiles, so it is given another. */
async function standIn(scratch: string, real: string): Promise<void> {
  const git = join(real, "git_pillar");
  if (existsSync(git)) await cp(git, join(scratch, "git_pillar"), { recursive: true, verbatimSymlinks: true });
  for (const name of DATA_FOLDERS.filter((each) => existsSync(join(real, each)))) {
    await symlink(join(real, name), join(scratch, name));
  }
}

async function compareAll(context: Context, settings: MasterSettings, bridge: Bridge): Promise<PillarComparison> {
  const { files } = context.io;
  const compiler = new PillarCompiler(settings, { files, bridge, renderer: new Renderer(context, settings, bridge) });
  const pillarenv = settings.pillarenv_from_saltenv ? null : settings.pillarenv;
  const found: PillarComparison = { compared: 0, differing: [], handedOver: [], unchecked: [] };

  async function compare(id: string): Promise<unknown> {
    const { grains } = await readSaltCache(files, settings.cachedir, id);
    if (!grains) return found.unchecked.push({ id, why: "its grains are not in Salt's minion data cache" });
    const request = { id, grains: grains.packed, saltenv: null, pillarenv };
    const { pillar, handedOver } = await compiler.compile(request, () => {});
    if (handedOver && errorsIn(pillar)) return found.unchecked.push({ id, why: `${FAILS} (${handedOver})` });
    if (handedOver) return found.handedOver.push({ id, why: handedOver });
    const salts = await bridge.ask("pillar.whole", taskArguments(request));
    if (errorsIn(pillar) && errorsIn(salts)) return found.unchecked.push({ id, why: FAILS });
    const paths = [...differences(decodeValue(pillar), decodeValue(salts))];
    const more = paths.length > PATHS_SHOWN ? `, and ${paths.length - PATHS_SHOWN} more` : "";
    found.compared++;
    return paths.length > 0 && found.differing.push({ id, what: paths.slice(0, PATHS_SHOWN).join(", ") + more });
  }

  const gate = new Gate(settings.brine.bridge_workers);
  const ids = await listKeys(files, settings.pki_dir, "accepted");
  const note = (id: string, error: unknown) =>
    found.unchecked.push({ id, why: error instanceof TaskError ? `Salt raised ${error.type}` : messageOf(error) });
  await Promise.all(ids.map((id) => gate.run(() => compare(id)).catch((error) => note(id, error))));
  for (const list of [found.differing, found.handedOver, found.unchecked]) list.sort((a, b) => (a.id < b.id ? -1 : 1));
  return found;
}
