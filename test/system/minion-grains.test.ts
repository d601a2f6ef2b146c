import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilLogged } from "../support/logged.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("a Brine minion's grains", () => {
  test("reach its master, and again a master that has lost its store", async () => {
    const master = await brineMaster().start();
    const minion = await brineMinion("web", master, { grains: { rack: 12 } }).start();
    const grains = async () => printedJson(await master.runner(["--out=json", "cache.grains", "tgt=web"])).web;
    expect(await until("the grains", grains)).toMatchObject({ id: "web", rack: 12 });

    await master.stop();
    rmSync(join(master.cacheDir, "brine"), { recursive: true });
    await master.start();
    await untilLogged(minion, "uplink connected", 2);
    expect(await until("the grains again", grains)).toMatchObject({ rack: 12 });
  });
});
