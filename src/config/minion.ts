import { dirname, join } from "node:path";
import { readBrine } from "./brine.ts";
import { readKeepJobsSeconds } from "./common.ts";
import { mayExist } from "./disk.ts";
import { readMapping } from "./includes.ts";
import type { Reader } from "./reader.ts";
import type { MinionSettings } from "./settings.ts";
import { type Mapping, mergeDeep, plain } from "./tree.ts";
import { readMinionFolder, readMinionUplink } from "./uplink.ts";
import * as is from "./values.ts";

/** The `grains` setting wins over the `grains` file. */
function readGrains(config: Reader): Record<string, unknown> {
  const file = join(dirname(config.file), "grains");
  const fromFile: Mapping = (mayExist(file) && readMapping(file, config.mistakes)) || new Map();
  const fromSetting = config.mapping("grains");
  const deep = config.get("grains_deep_merge", is.flag.default(false));
  const grains = deep ? mergeDeep(fromFile, fromSetting, "replace") : new Map([...fromFile, ...fromSetting]);
  const blackout = grains.get("minion_blackout");
  if (blackout?.value) config.fail("minion_blackout", "not supported: jobs would run during the blackout", blackout);
  return Object.fromEntries([...grains].map(([name, tree]) => [name, plain(tree)]));
}

export function readMinion(config: Reader): MinionSettings {
  const uplink = readMinionUplink(config);
  const cachedir = readMinionFolder(config, "cachedir", "/var/cache/salt/minion", uplink.id);
  return {
    uplink,
    cachedir,
    ...config.pick({
      user: is.name.default("root"),
      log_level: is.logLevel.default("warn"),
      cache_jobs: is.flag.default(false),
    }),
    grains: readGrains(config),
    keep_jobs_seconds: readKeepJobsSeconds(config),
    brine: readBrine(config, cachedir),
  };
}
