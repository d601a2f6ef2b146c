import { loadMinion } from "../config/load.ts";
import { collectGrains } from "../exec/grains.ts";
import { minionRole } from "../roles/minion.ts";
import { daemonCommand } from "./daemon.ts";

export default daemonCommand({ name: "minion", description: "Run a minion" }, async (dir) => {
  const { settings, ignored } = loadMinion(dir);
  const grains = await collectGrains(settings.uplink.id, settings.grains);
  return { role: minionRole(settings, grains), logLevel: settings.log_level, ignored };
});
