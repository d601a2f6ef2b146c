/** Whether the site's services would start, and serve what they did under Salt. */
import { UPSTREAM } from "../../config/site/files.ts";
import { siteSalt } from "../../config/site-salt.ts";
import { NO_BRIDGE } from "../../content/bridge/bridge.ts";
import { obstaclesTo } from "../../roles/site/obstacles.ts";
import type { Check, Remark } from "./finding.ts";

export const checkServices: Check = ({ master, uplink }) => {
  const bridge = "python" in siteSalt(master.brine.salt_python) ? { available: true, need() {} } : NO_BRIDGE;
  const obstacles = obstaclesTo(master, { bridge, hasMasterAbove: uplink !== undefined });
  const remarks = obstacles.map((text): Remark => ({ level: "blocker", text }));
  if (!uplink || !master.fileserver_backend.includes(UPSTREAM)) return remarks;
  const text = `Salt passes over the backend ${UPSTREAM} in silence, so under Salt minions get only this host's files.`;
  return [...remarks, { level: "warning", text }];
};
