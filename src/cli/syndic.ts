import { withAddress } from "../config/interface.ts";
import { loadSyndic } from "../config/load.ts";
import { syndicRole } from "../roles/syndic.ts";
import { daemonCommand } from "./daemon.ts";

export default daemonCommand(
  { name: "syndic", description: "Run a relay: a master with masters above" },
  async (dir) => {
    const { settings, ...rest } = loadSyndic(dir);
    const master = await withAddress(settings.master);
    return { role: syndicRole({ ...settings, master }), logLevel: settings.master.log_level, ...rest };
  },
);
