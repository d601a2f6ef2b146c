/** The settings that the thread needs for pillar. */
import type { MasterSettings } from "../../config/settings.ts";

const NAMES = [
  "pillar_roots",
  "saltenv",
  "state_top",
  "env_order",
  "nodegroups",
  "renderer",
  "pillar_source_merging_strategy",
  "pillar_merge_lists",
  "pillar_includes_override_sls",
  "pillar_safe_render_error",
  "ext_pillar_first",
] as const;

export interface PillarSetup extends Pick<MasterSettings, (typeof NAMES)[number]> {
  /** Whether there is a Salt to hand over to. */
  bridged: boolean;
}

export const setupOf = (settings: MasterSettings, bridged: boolean): PillarSetup =>
  ({ ...Object.fromEntries(NAMES.map((name) => [name, settings[name]])), bridged }) as PillarSetup;
