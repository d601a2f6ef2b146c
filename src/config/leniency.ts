/**
 * Earlier releases did not read these settings, and so started whatever they held. Where the default can stand in
 * without harm, a value that cannot be used is still no reason to stop.
 */
import { join } from "node:path";
import type { Mistake } from "./config-error.ts";
import { expandGlob, mayExist } from "./disk.ts";
import type { Reader } from "./reader.ts";
import type { MasterSettings } from "./settings.ts";
import { plain } from "./tree.ts";
import { hasOwnJobs, isEmpty } from "./verdicts/table.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const HARMLESS = words(`id signing_key_pass keep_acl_in_token preserve_minion_cache enforce_mine_cache
  auth_events_autosign_grains reactor_worker_threads reactor_worker_hwm schedule_returner fileserver_events
  roots_update_interval git_pillar_update_interval job_cache_store_endtime`);

const OF_PILLAR = words(`saltenv environment pillarenv pillarenv_from_saltenv pillar_source_merging_strategy
  pillar_merge_lists pillar_includes_override_sls pillar_safe_render_error ext_pillar_first pillar_cache
  pillar_cache_ttl pillar_cache_backend allow_undefined pillar_raise_on_missing decrypt_pillar`);

/** Each is off when it is empty, as it is by default. */
const SWITCHES = words(`pillar_opts eauth_acl_module master_job_cache event_return ext_job_cache engines key_pass
  max_minions request_server_ttl file_recv on_demand_ext_pillar renderer_blacklist renderer_whitelist
  event_return_whitelist event_return_blacklist event_return_queue event_return_queue_max_seconds`);

/** Commands act on none of these. */
const OF_DAEMONS =
  words(`fileserver_backend file_recv_max_size pillar_roots ext_pillar master_tops reactor schedule peer
  peer_run mine_get allow_minion_key_revoke`);

function hasPillar({ pillar_roots, state_top, ext_pillar }: MasterSettings): boolean {
  const tops = [...pillar_roots.values()]
    .flat()
    .map((folder) => join(folder, state_top.replace(/^salt:\/\//, "")))
    .flatMap((file) => (file.includes("__env__") ? expandGlob(file.replaceAll("__env__", "*"), []) : [file]));
  return ext_pillar.length > 0 || tops.some(mayExist);
}

/** Takes them off the config's list of mistakes. */
function excuse({ mistakes }: Reader, isExcused: (setting: string) => boolean): Mistake[] {
  const excused = mistakes.filter(({ setting = "" }) => isExcused(setting.replace(/\..*/s, "")));
  for (const mistake of excused) mistakes.splice(mistakes.indexOf(mistake), 1);
  return excused;
}

/** Gives the mistakes that a daemon starts in spite of. */
export function excuseForDaemon(master: Reader, settings: MasterSettings): Mistake[] {
  const written = new Map(master.all());
  const writtenAs = (setting: string): unknown => {
    const tree = written.get(setting);
    return tree && plain(tree);
  };
  return excuse(
    master,
    (setting) =>
      HARMLESS.includes(setting) ||
      (SWITCHES.includes(setting) && isEmpty(writtenAs(setting))) ||
      (OF_PILLAR.includes(setting) && !hasPillar(settings)) ||
      (setting === "schedule" && !hasOwnJobs(writtenAs(setting))) ||
      (setting === "file_recv_max_size" && !settings.file_recv) ||
      (setting.startsWith("event_return_") && settings.event_return.length === 0),
  );
}

export function excuseForTools(master: Reader): void {
  const settings = [...HARMLESS, ...OF_PILLAR, ...SWITCHES, ...OF_DAEMONS];
  excuse(master, (setting) => settings.includes(setting));
}
