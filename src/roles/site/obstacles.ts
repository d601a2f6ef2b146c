/** What keeps a config that reads well from being served on this host. A daemon stops at these, and `brine check` lists them. */
import type { MasterSettings } from "../../config/settings.ts";
import { UPSTREAM } from "../../config/site/files.ts";
import type { Bridge } from "../../content/bridge/bridge.ts";
import { checkMinionRules } from "../../jobs/access/minion-rules.ts";
import { messageOf } from "../../observe/message.ts";
import { scheduleModule } from "./automation.ts";

export interface SiteHost {
  bridge: Pick<Bridge, "need" | "available">;
  hasMasterAbove: boolean;
}

function checkBackends({ fileserver_backend: names }: MasterSettings, { hasMasterAbove }: SiteHost): void {
  if (names.length === 0) throw new Error("fileserver_backend names no backend");
  if (names.includes(UPSTREAM) && !hasMasterAbove) {
    throw new Error(`fileserver_backend: ${UPSTREAM} needs a master above, so set syndic_master and run brine syndic`);
  }
}

export function obstaclesTo(settings: MasterSettings, host: SiteHost): string[] {
  const checks = [
    () => checkBackends(settings, host),
    ...(["mine_get", "peer", "peer_run"] as const).map((name) => () => checkMinionRules(name, settings[name])),
    () => settings.schedule.size > 0 && scheduleModule().checkSchedule(settings, host.bridge),
  ];
  return checks.flatMap((check) => {
    try {
      check();
      return [];
    } catch (error) {
      return messageOf(error).split("\n");
    }
  });
}
