/** The settings with which a master serves a site: its files, pillar, mine and reactions, and the site's own Salt. */
import type { Reader } from "../reader.ts";
import { readAutomation, readOwnAutomation } from "./automation.ts";
import { readBridge, readOwnBridge } from "./bridge.ts";
import { readFiles, readOwnFiles } from "./files.ts";
import { readMine, readOwnMine } from "./mine.ts";
import { readPillar } from "./pillar.ts";
import { readOwnRender, readRender } from "./render.ts";

export const readSite = (config: Reader) => ({
  ...readPillar(config),
  ...readFiles(config),
  ...readBridge(config),
  ...readMine(config),
  ...readAutomation(config),
  ...readRender(config),
});

export const readOwnSite = (brine: Reader) => ({
  ...readOwnFiles(brine),
  ...readOwnBridge(brine),
  ...readOwnMine(brine),
  ...readOwnAutomation(brine),
  ...readOwnRender(brine),
});

export type SiteSettings = ReturnType<typeof readSite>;
export type OwnSiteSettings = ReturnType<typeof readOwnSite>;
