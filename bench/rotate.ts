import { succeeded } from "../test/support/command.ts";
import { untilStatus } from "../test/support/control.ts";
import { logged, untilLogged } from "../test/support/logged.ts";
import type { MasterHost } from "../test/support/master-host.ts";
import { writeFiles } from "../test/support/scratch.ts";

const ROTATED = "the shared key has changed";

/** Has a Brine master change its shared key, by deleting a key. Each stock minion signs in at the next job it hears. */
export async function rotateKey(master: MasterHost): Promise<void> {
  const rotations = logged(master, ROTATED).length;
  writeFiles(master.pkiDir, { "minions/retired": "a key" });
  const keys = master.keysIn("minions").length;
  await untilStatus(master, "the key", ({ accepted_keys }) => accepted_keys === keys);
  succeeded(await master.key(["-y", "-d", "retired"]));
  await untilLogged(master, ROTATED, rotations + 1);
}
