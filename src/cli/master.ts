import { withAddress } from "../config/interface.ts";
import { loadMaster } from "../config/load.ts";
import { masterRole } from "../roles/master.ts";
import { daemonCommand } from "./daemon.ts";

export default daemonCommand({ name: "master", description: "Run a master, or a master of masters" }, async (dir) => {
  const { settings, ...rest } = loadMaster(dir);
  return { role: masterRole(await withAddress(settings)), logLevel: settings.log_level, ...rest };
});
