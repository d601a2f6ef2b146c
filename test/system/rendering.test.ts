/** A real daemon renders as the Salt on its host would. */
import { expect, test } from "bun:test";
import { PillarClient } from "../../bench/swarm/pillar-client.ts";
import { bridgeStatus, withBridge } from "../support/bridge.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { untilLogged } from "../support/logged.ts";
import { LOOPBACK } from "../support/ports.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";

const FILES = {
  "top.sls": "base:\n  '*': [a]\n",
  "a.sls": "{% do salt.log.warning('no role for ' ~ grains.id) %}is_web: {{ grains.id | regex_match('web') | length }}",
};

await describeWithSalt("a master beside a Salt", ["3006.29", "3008.4"], () => {
  test.each([
    ["3006.29", 0, true],
    ["3008.4", 1, false],
  ] as const)("gives the result of %s, and logs what the template says", async (release, length, isHandedOver) => {
    const master = brineMaster(withBridge(release));
    writeFiles(master.pillarRoot, FILES);
    await master.start();
    const address = { host: LOOPBACK, port: master.retPort };
    const web = await PillarClient.signIn({ address, transport: master.transport }, "web", 0);
    expect(await web.ask()).toEqual({ is_web: length });
    expect((await bridgeStatus(master)).tasks_done > 0).toBe(isHandedOver);
    expect(await untilLogged(master, "no role for web")).toMatchObject({ level: "warn" });
    await master.stop();
  });
});
