import { z } from "zod";
import type { Reader } from "../reader.ts";
import { readPillarRoots } from "../roots.ts";
import * as is from "../values.ts";

const anything = z.unknown().default(null);

const isSet = (value: unknown): boolean =>
  typeof value === "object" && value !== null ? Object.keys(value).length > 0 : Boolean(value);

/** Workers read these for themselves. Brine needs to know only what is in use. */
function readBridged(config: Reader) {
  const { ext_pillar, decrypt_pillar, master_tops } = config.pick({
    ext_pillar: anything,
    decrypt_pillar: anything,
    master_tops: anything,
  });
  return {
    /** The names of the modules. Salt reports an entry that is malformed. */
    ext_pillar: [ext_pillar ?? []]
      .flat()
      .flatMap((source) => (source instanceof Object ? Object.keys(source) : `${source}`)),
    decrypt_pillar: isSet(decrypt_pillar),
    master_tops: isSet(master_tops),
    ...config.pick({ pillar_opts: is.flag.default(false), git_pillar_update_interval: is.seconds.default(60) }),
  };
}

export const readPillar = (config: Reader) => ({
  pillar_roots: readPillarRoots(config),
  ...readBridged(config),
  ...config.pick({
    saltenv: is.text.nullable().default(null),
    pillarenv: is.text.nullable().default(null),
    pillarenv_from_saltenv: is.flag.default(false),
    pillar_source_merging_strategy: is.text.default("smart"),
    pillar_includes_override_sls: is.flag.default(false),
    pillar_safe_render_error: is.flag.default(true),
    ext_pillar_first: is.flag.default(false),
    on_demand_ext_pillar: is.listOf(is.name).default(["libvirt", "virtkey"]),
    pillar_cache: is.flag.default(false),
    pillar_cache_ttl: is.seconds.default(3600),
    pillar_cache_backend: is.text.default("disk"),
  }),
});

export type PillarSettings = ReturnType<typeof readPillar>;

/** The settings in use that only the site's own Salt can carry out. `decrypt_pillar` needs it once there is pillar. */
export const pillarNeedsBridge = (settings: PillarSettings): string[] =>
  (["ext_pillar", "pillar_opts", "master_tops"] as const).filter((name) => isSet(settings[name]));
