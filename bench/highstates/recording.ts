import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Fields } from "../../src/wire/fields.ts";
import { succeeded } from "../../test/support/command.ts";
import { untilAnswering } from "../../test/support/jobs.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import { MinionHost } from "../../test/support/minion-host.ts";
import { scratchFolder } from "../../test/support/scratch.ts";

/** These belong to a job, which a replay does not have, or to the minion's own timers. */
const LEFT_OUT = ["_return", "_minion_event", "_mine"];

export interface Recorded {
  connection: string;
  cmd: string;
  load: Fields;
}

/** The requests of a real minion's first highstate, or of its second, when it has every file already. */
export async function recordHighstate(master: MasterHost, run: "first" | "second"): Promise<Recorded[]> {
  const file = join(scratchFolder(), "requests");
  const settings = { grains_dirs: [join(import.meta.dir, "recorder")], grains: { home: scratchFolder() } };
  const env = { RECORDED_REQUESTS: file, PYTHONDONTWRITEBYTECODE: "1" };
  const minion = await new MinionHost({ id: "recorded", software: master.software, master, settings, env }).start();
  const apply = async () => succeeded(await master.exec(["-t", "200", minion.id, "state.apply"]));
  try {
    await untilAnswering(master, [minion]);
    if (run === "second") await apply();
    rmSync(file);
    await apply();
  } finally {
    await minion.stop();
  }
  const lines = readFileSync(file, "latin1").trim().split("\n");
  return lines
    .map((line) => {
      const entry = new Fields(Buffer.from(line, "base64"), "a recorded request");
      const load = entry.needFields("load");
      return { connection: entry.needText("connection"), cmd: load.needText("cmd"), load };
    })
    .filter(({ cmd }) => !LEFT_OUT.includes(cmd));
}
