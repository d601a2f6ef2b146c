import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, startBelow } from "../support/brine-hosts.ts";
import { publish, untilStored } from "../support/control.ts";
import { MinionHost } from "../support/minion-host.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("the runtime's options", () => {
  test("reach no command, and a release with other ones still takes a daemon over", async () => {
    const folder = scratchFolder();
    writeFiles(folder, {
      "stale.js": 'if (process.env.BRINE_HANDOVER?.startsWith(process.pid + ":")) process.env.BRINE_RUNTIME = "stale";',
    });
    const master = await brineMaster().start();
    const env = { BUN_OPTIONS: `--preload=${join(folder, "stale.js")}` };
    const minion = new MinionHost({ software: "brine", id: "web", master, env });
    await startBelow(master, minion);

    async function expectOnlyTheDaemonTuned(): Promise<void> {
      expect(readFileSync(`/proc/${minion.pid}/environ`, "latin1")).toContain("BUN_JSC_");
      const { web } = await untilStored(master, await publish(master, "web", "cmd.run", ["env"]), ["web"]);
      expect(web).toContain("BUN_OPTIONS=");
      expect(web).not.toMatch(/BUN_JSC_|BRINE_RUNTIME|BRINE_HANDOVER/);
    }
    await expectOnlyTheDaemonTuned();
    expect(await minion.restartInPlace()).toMatchObject({ kept: 1 });
    await expectOnlyTheDaemonTuned();
  });
});
