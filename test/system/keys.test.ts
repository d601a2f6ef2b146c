import { beforeAll, expect, test } from "bun:test";
import { renameSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion, untilPeers } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { call, publish, statusOf, untilWarned } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { logged, untilLogged } from "../support/logged.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("keys, while the master runs", () => {
  // So that a job for a key that is not accepted is published all the same.
  const master = brineMaster({ auto_accept: false, order_masters: true });

  async function pendingMinion(id: string): Promise<MinionHost> {
    const minion = await brineMinion(id, master).launch();
    await until(`the key of ${id}`, () => master.keysIn("minions_pre").includes(id));
    return minion;
  }

  async function acceptedMinion(id: string): Promise<MinionHost> {
    const minion = brineMinion(id, master);
    master.preAccept(minion);
    return minion.start();
  }

  beforeAll(() => master.start());

  test("a pending minion runs nothing, and joins once its key is moved on disk", async () => {
    const minion = await pendingMinion("new");
    expect((await untilLogged(minion, "cannot join")).cause).toContain("waits to be accepted");
    const probe = new Probe();
    await publish(master, "new", "cmd.run", [probe.command]);

    renameSync(join(master.pkiDir, "minions_pre/new"), join(master.pkiDir, "minions/new"));
    await untilLogged(minion, "uplink connected");
    await call(master, ["new"], "cmd.run", ["true"]);
    expect(probe.runs).toEqual([]);
    await minion.stop();
  });

  test("a rejected minion is refused at each try, and joins if it is accepted after all", async () => {
    const minion = await pendingMinion("doubtful");
    using bus = await watchBus(master);
    succeeded(await master.key(["-y", "-r", "doubtful"]));
    await until("two refusals", () => bus.tagged("salt/auth").filter(({ data }) => data.act === "reject").length > 1);
    expect(master.keysIn("minions_rejected")).toEqual(["doubtful"]);
    expect(master.keysIn("minions_pre")).toEqual([]);
    expect(logged(minion, "uplink connected")).toEqual([]);

    succeeded(await master.key(["-y", "--include-rejected", "-a", "doubtful"]));
    await untilLogged(minion, "uplink connected");
    expect(await call(master, ["doubtful"], "test.ping")).toEqual({ doubtful: true });
    await minion.stop();
  });

  test("a second key under an accepted id is denied, and the first keeps working", async () => {
    const first = await acceptedMinion("taken");
    const second = await brineMinion("taken", master).launch();
    await untilWarned(master, "denied sign-ins");
    expect(master.keysIn("minions_denied")).toEqual(["taken"]);
    expect((await untilLogged(second, "cannot join")).cause).toContain("its id has another key");

    expect((await call(master, ["taken"], "grains.items")).taken).toMatchObject({ pid: first.pid });
    expect((await statusOf(master)).brine_peers).toBe(1);
    await Promise.all([first.stop(), second.stop()]);
  });

  test.each([true, false])("with --preserve-minions=%p, the grains of a deleted minion", async (preserve) => {
    const minion = await acceptedMinion(`cached-${preserve}`);
    const isCached = async () => (await master.runner(["cache.grains", minion.id])).stdout.includes("kernel");
    await until("its grains", isCached);
    await minion.stop();
    succeeded(await master.key(["-y", "-d", minion.id, `--preserve-minions=${preserve}`]));
    await until(
      "the key to go",
      async () => (await statusOf(master)).accepted_keys === master.keysIn("minions").length,
    );
    master.preAccept(minion);
    await until("the key", async () => (await statusOf(master)).accepted_keys === master.keysIn("minions").length);
    expect(await isCached()).toBe(preserve);
  });

  test("a deleted minion loses its link, and is pending again", async () => {
    const minion = await acceptedMinion("retired");
    await acceptedMinion("staying");
    await untilPeers(master, 2);
    succeeded(await master.key(["-y", "-d", "retired"]));
    const probe = new Probe();
    await call(master, ["staying"], "cmd.run", ["true"]);
    await publish(master, "*", "cmd.run", [probe.command]);

    await untilLogged(minion, "lost the link");
    await until("a pending key", () => master.keysIn("minions_pre").includes("retired"));
    await probe.untilStarted();
    expect(probe.runs).toHaveLength(1);
    expect((await statusOf(master)).brine_peers).toBe(1);
  });
});
