import { expect, test } from "bun:test";
import { AT_MAX_MINIONS } from "../../src/link/down/capacity/seats.ts";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { call, statusOf, untilWarned } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("a master with max_minions", () => {
  test("turns away one too many, until another leaves", async () => {
    const master = await brineMaster({ max_minions: 2 }).start();
    const [first, second, third] = [brineMinion("m1", master), brineMinion("m2", master), brineMinion("m3", master)];
    await startBelow(master, first, second);
    using events = await master.events();
    await third.launch();
    await untilWarned(master, AT_MAX_MINIONS);
    const { data } = await until("the event", () => events.tagged("salt/auth").find(({ data }) => data.id === "m3"));
    expect(data).toMatchObject({ result: false, act: "full", pub: expect.stringContaining("PUBLIC KEY") });
    expect((await statusOf(master)).brine_peers).toBe(2);
    expect(await call(master, ["m1", "m2"], "test.ping")).toEqual({ m1: true, m2: true });

    await first.stop();
    await untilLogged(third, "uplink connected");
  });
});
