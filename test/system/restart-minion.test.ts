import { beforeAll, expect, test } from "bun:test";
import { addressOf, brineMaster, brineMinion, shareKeyPair, startBelow, untilPeers } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, publish, storedReturns, untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { BRINE } from "../support/host.ts";
import { complaintsOf, logged, untilLogged } from "../support/logged.ts";
import { Probe } from "../support/probe.ts";
import { stillAlive } from "../support/process-table.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("a Brine minion that restarts in place", () => {
  const [master, other] = [brineMaster({ timeout: 60 }), brineMaster({}, "other")];
  const minion = brineMinion("web", master, { master: addressOf(master), grains: { rack: 1 } });
  const restartCommand = [...BRINE, "restart", "-c", minion.configDir].join(" ");
  const run = (...args: string[]) => publish(master, "web", "cmd.run", args);

  async function returnOf(jid: string) {
    await untilStored(master, jid, ["web"]);
    return (await storedReturns(master, jid))?.web;
  }

  beforeAll(async () => {
    shareKeyPair(master, other);
    await Promise.all([master.start(), other.start()]);
    using bus = await watchBus(master);
    await startBelow(master, minion);
    await bus.waitFor("salt/minion/web/start");
  });

  test("goes on with its commands, and returns the job that restarts it", async () => {
    using bus = await watchBus(master);
    const [probe, late] = [new Probe(), new Probe()];
    const commands = {
      failing: `echo before; ${probe.heldCommand}; exit 7`,
      killed: `${probe.heldCommand}; kill -9 $$`,
      outlived: `(${probe.heldCommand}) & exit 3`,
      silent: `exec > /dev/null 2>&1; ${probe.heldCommand}; exit 4`,
    };
    const jids = await Promise.all(Object.values(commands).map((command) => run(command)));
    const several = master.exec([
      "--out=json",
      "web",
      "cmd.run,test.echo,cmd.run",
      probe.heldCommand,
      ",",
      "hi",
      ",",
      late.command,
    ]);
    await probe.untilStarted(5);

    const restarted = await returnOf(await run(`${restartCommand} && ${restartCommand}`));
    expect(String(restarted?.return).match(/^Restarted the minion .*: kept 1 connection, /gm)).toHaveLength(2);
    const running = (await call(master, ["web"], "saltutil.running")).web as { jid: string }[];
    expect(running.map(({ jid }) => jid)).toEqual(expect.arrayContaining(jids));
    probe.release();

    expect(await Promise.all(jids.map(returnOf))).toMatchObject([
      { return: "before\ndone", retcode: 7 },
      { return: "done", retcode: -9 },
      { return: "done", retcode: 3 },
      { return: "", retcode: 4 },
    ]);
    expect(printedJson(await several).web).toEqual({ "cmd.run": "done", "test.echo": "hi" });
    expect([probe.runs.length, late.runs.length]).toEqual([5, 1]);
    expect(bus.tagged(/^salt\/auth$|\/start$|refresh/)).toEqual([]);
    expect([logged(minion, "uplink connected").length, complaintsOf(minion)]).toEqual([1, []]);
  });

  test("loses none of what a command writes meanwhile, and a timeout still ends one", async () => {
    const probe = new Probe();
    const counting = `(${probe.heldCommand}) > /dev/null & n=0; while kill -0 $! 2> /dev/null; do echo $((n += 1)); sleep 0.01; done`;
    const [counted, timed] = [await run(counting), await run("sleep 600", "timeout=2")];
    await probe.untilStarted();
    await minion.restartInPlace();
    probe.release();
    const lines = String((await returnOf(counted))?.return).split("\n");
    expect(lines).toEqual(lines.map((_, index) => String(index + 1)));
    expect((await returnOf(timed))?.return).toBe("sleep 600 : Timed out after 2 seconds");
  });

  test("sends grains that have changed, joins a master that is added, and leaves one that is removed", async () => {
    using buses = new DisposableStack();
    const [bus, otherBus] = [buses.use(await watchBus(master)), buses.use(await watchBus(other))];
    const twin = `localhost:${master.retPort}`;
    minion.configure("minion", { master: [addressOf(master), addressOf(other), twin], grains: { rack: 2 } });
    expect(await minion.restartInPlace()).toMatchObject({ kept: 1 });
    await otherBus.waitFor("salt/minion/web/start");
    const grains = async () =>
      printedJson<{ rack: number }>(await master.runner(["--out=json", "cache.grains", "web"]));
    await until("the new grains", async () => (await grains()).web?.rack === 2);

    minion.configure("minion", { master: [twin, addressOf(master)] });
    await minion.restartInPlace();
    await untilPeers(other, 0);
    expect(await call(master, ["web"], "test.ping")).toEqual({ web: true });
    expect(logged(minion, "uplink kept").at(-1)).toMatchObject({ master: addressOf(master) });
    expect(logged(minion, "uplink connected").map(({ master }) => master)).toEqual([master, other].map(addressOf));
    expect(bus.tagged(/\/start$/)).toEqual([]);
  });

  test("starts over if it was between connections, and ends its old commands when it stops", async () => {
    const probe = new Probe();
    await run(probe.heldCommand);
    await probe.untilStarted();
    await master.stop();
    await untilLogged(minion, "lost the link");
    expect(await minion.restartInPlace()).toMatchObject({ kept: 0 });
    await master.start();
    expect(await call(master, ["web"], "test.ping")).toEqual({ web: true });

    expect(await minion.daemon.stop()).toBe(0);
    expect(await stillAlive(probe.runs)).toEqual([]);
  });
});
