import type { MasterSettings } from "../../config/settings.ts";
import { pillarNeedsBridge } from "../../config/site/pillar.ts";
import { CACHE_RECORDS, PillarCache } from "../../content/pillar/cache.ts";
import { PillarCompiler } from "../../content/pillar/compiler.ts";
import { GitUpdates } from "../../content/pillar/git-updates.ts";
import { masterTops, NO_TOPS } from "../../content/pillar/master-tops.ts";
import { PillarService } from "../../content/pillar/service.ts";
import { CLEAR_PILLAR_CACHE, clearPillarCache } from "../../control/runners/pillar-cache.ts";
import type { Context } from "../../flow/context.ts";
import { type PillarHandler, type SealedHandler, slow } from "../../link/down/router.ts";
import { compileGlob } from "../../wire/glob.ts";
import { serve } from "../../wire/procedure.ts";
import type { Service, SiteParts } from "./service.ts";

export async function wirePillar(
  context: Context,
  settings: MasterSettings,
  { bridge, renderer, data, store, keys }: SiteParts,
): Promise<Service & { pillar: PillarHandler }> {
  for (const setting of pillarNeedsBridge(settings)) bridge.need(setting);
  const compiler = new PillarCompiler(settings, { files: context.io.files, renderer, bridge });
  const cache = settings.pillar_cache ? new PillarCache(context, settings, store) : undefined;
  if (cache) keys.onRevoked((id) => void cache.drop(id));
  const git = settings.ext_pillar.includes("git") ? new GitUpdates(context, settings, bridge) : undefined;
  const service = new PillarService(context, settings, { compiler, data, cache, git });
  const tops: SealedHandler = settings.master_tops
    ? slow((load, id) => masterTops(bridge, load, id))
    : async () => NO_TOPS;

  async function tidyStore(): Promise<false> {
    if (cache && settings.pillar_cache_backend !== "memory") await cache.sweep((id) => keys.has(id));
    else await store.removeRecords(CACHE_RECORDS);
    return false;
  }

  const clear = serve(CLEAR_PILLAR_CACHE, async ({ minion }) => {
    await cache?.dropAll([...keys.ids()].filter(compileGlob(minion)));
    return cache !== undefined;
  });

  return {
    calls: [{ ...clear, openTo: { runners: [clearPillarCache.name] } }],
    pillar: (load, id, isAwaited) => service.answer(load, id, isAwaited),
    requests: { _master_tops: tops, _ext_nodes: tops },
    status: () => ({ pillar: service.counts }),
    start() {
      if (context.io.rehearsal) return;
      context.life.pump("tidying the pillar cache", tidyStore).wake();
      void git?.run();
    },
  };
}
