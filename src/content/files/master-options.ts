import type { StateSettings } from "../../config/settings.ts";

const TOP_FILE_SETTINGS = ["top_file_merging_strategy", "env_order", "default_top"] as const;

const STATE_SETTINGS = [
  ...TOP_FILE_SETTINGS,
  "renderer",
  "failhard",
  "state_top",
  "state_top_saltenv",
  "nodegroups",
  "state_auto_order",
  "state_events",
  "state_aggregate",
  "jinja_env",
  "jinja_sls_env",
  "jinja_lstrip_blocks",
  "jinja_trim_blocks",
] as const;

/** What a minion needs to compile states. It learns the names of the environments, but not where they are. */
export function masterOptions(settings: StateSettings, environments: string[], topFileOnly: boolean): object {
  const names = topFileOnly ? TOP_FILE_SETTINGS : STATE_SETTINGS;
  return {
    file_roots: Object.fromEntries(environments.map((environment) => [environment, []])),
    ...Object.fromEntries(names.map((name) => [name, settings[name]])),
  };
}
