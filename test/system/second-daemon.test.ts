import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { statusOf } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { errorsOf, logged } from "../support/logged.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("a second daemon", () => {
  const top = brineTop({ timeout: 60 });
  const relay = brineRelay("relay", top);
  const minion = brineMinion("minion", relay);

  async function expectTreeUnharmed(): Promise<void> {
    for (const master of [top, relay]) {
      using bus = await watchBus(master);
      expect(printedJson(await master.exec(["--out=json", "-t", "60", "*", "test.ping"]))).toEqual({ minion: true });
      await bus.waitFor(/\/ret\/minion$/);
    }
    for (const host of [relay, minion]) expect(logged(host, "uplink connected")).toHaveLength(1);
    expect([top, relay, minion].flatMap(errorsOf)).toEqual([]);
  }

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, minion);
  });

  for (const [role, host] of Object.entries({ master: top, syndic: relay, minion })) {
    test(`on the folders of a running ${role} says why it cannot start, and harms nothing`, async () => {
      const { code, stderr } = await host.brine(role, ["-l", "error"], { timeoutMs: 60_000 });
      expect(code).toBe(1);
      expect(stderr).toMatch(new RegExp(`^brine ${role}: .*another (process|daemon).*\n$`, "i"));
      await expectTreeUnharmed();
    });
  }

  test("with a store of its own stops at the port, and leaves the first one's sockets", async () => {
    const { id } = (await statusOf(top)).store;
    top.configure("master", { brine: { store: "/other.db" } });
    const { code, stderr } = await top.brine("master", ["-l", "error"], { timeoutMs: 60_000 });
    expect(code).toBe(1);
    expect(stderr).toContain(`${top.publishPort}: another process holds it`);
    expect((await statusOf(top)).store.id).toBe(id);
    await expectTreeUnharmed();
  });
});
