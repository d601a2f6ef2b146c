import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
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

  test("are sent again when its key is deleted and accepted again", async () => {
    const master = await brineMaster({ auto_accept: false }).start();
    const minion = brineMinion("web", master, { grains: { rack: 12 } });
    master.preAccept(minion);
    await minion.start();
    const isCached = async () => (await master.runner(["cache.grains", "web"])).stdout.includes("rack");
    await until("the grains", isCached);

    succeeded(await master.key(["-y", "-d", "web"]));
    await until("the key to be pending", () => master.keysIn("minions_pre").includes("web"));
    succeeded(await master.key(["-y", "-a", "web"]));
    await untilLogged(minion, "uplink connected", 2);
    expect(await until("the grains again", isCached)).toBe(true);
  });
});
