import { expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMaster, brineMinion, brineRelay, startBelow } from "../support/brine-hosts.ts";
import { call, untilOutboxesEmpty, untilStatus, untilWarned } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";

describeDaemons("a minion with little memory", () => {
  test("cuts a large output, reports a result that still does not fit, and goes on", async () => {
    const master = await brineMaster().start();
    await startBelow(master, brineMinion("small", master, { brine: { memory: "16MiB" } }));
    const run = async (command: string) => (await call(master, ["small"], "cmd.run", [command])).small;

    expect(await run("yes | head -c 5000000")).toEndWith("more bytes were not kept]");
    // Each byte that is not UTF-8 becomes three.
    expect(await run("head -c 1000000 /dev/zero | tr '\\0' '\\377'")).toContain("larger than brine.memory allows");
    expect(await run("echo well")).toBe("well");
  });
});

describeDaemons("a request that Brine does not support", () => {
  test("is answered, so that it blocks no other, and warned of", async () => {
    const master = await brineMaster().start();
    using swarm = await Swarm.start({ port: master.retPort, minions: 1 });
    expect(await swarm.minions[0]?.send([{ cmd: "_no_such_request" }])).toBe(true);
    await untilWarned(master, "does not support");
  });
});

for (const software of ["3006.29", "3008.4"] as const) {
  await describeWithSalt(`what a stock ${software} top cannot decode`, [software], () => {
    test("is set aside or dropped alone, and blocks nothing", async () => {
      const top = new MasterHost({ software, settings: TOP_SETTINGS });
      const relay = await brineRelay("relay", top).launch();
      using swarm = await Swarm.start({ port: relay.retPort, minions: 1 });
      const [minion] = swarm.minions;
      // Python cannot make a dict with a list for a key.
      const odd = new Map([[["tcp", 22], "ssh"]]);
      for (const [jid, value] of Object.entries({ 1: odd, 2: "plain" })) {
        await minion?.send([{ cmd: "_return", jid: jid.padStart(20, "2"), fun: "site.ports", return: value }]);
      }
      await minion?.fire({ tag: "odd", data: { odd } }, { tag: "plain", data: {} });
      await relay.stop();

      await top.start();
      using bus = await top.events();
      await relay.start();
      await bus.waitFor(/^salt\/job\/2+\/ret\/swarm-0$/);
      await bus.waitFor("plain");
      await untilOutboxesEmpty(relay);
      await untilStatus(relay, "one return set aside", ({ outboxes }) => Object.values(outboxes)[0]?.aside === 1);
      expect((await untilLogged(relay, "dropped events that a master refuses")).count).toBe(1);
    });
  });
}
