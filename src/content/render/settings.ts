import type { MasterSettings } from "../../config/settings.ts";

const FOR_THE_THREAD = [
  "cachedir",
  "renderer",
  "renderer_blacklist",
  "renderer_whitelist",
  "allow_undefined",
  "pillar_merge_lists",
  "pillar_raise_on_missing",
  "written",
  "jinja_env",
  "jinja_sls_env",
  "jinja_trim_blocks",
  "jinja_lstrip_blocks",
] as const;

export type RenderSettings = Pick<MasterSettings, (typeof FOR_THE_THREAD)[number]>;

export const renderSettingsOf = (settings: MasterSettings): RenderSettings =>
  Object.fromEntries(FOR_THE_THREAD.map((name) => [name, settings[name]])) as RenderSettings;
