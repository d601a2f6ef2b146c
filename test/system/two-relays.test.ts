import { beforeAll, expect, test } from "bun:test";
import {
  addressOf,
  brineMinion,
  brineRelay,
  brineTop,
  killHard,
  shareKeyPair,
  startBelow,
  untilPeers,
} from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { publish, untilOutboxesEmpty, untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("a minion on two relays", () => {
  const top = brineTop({ timeout: 60 });
  const [east, west] = [brineRelay("east", top), brineRelay("west", top)];

  beforeAll(async () => {
    shareKeyPair(east, west);
    await startBelow(await top.start(), east, west);
    await startBelow(east, brineMinion("minion", east, { master: [east, west].map(addressOf) }));
    await untilPeers(west, 1);
  });

  test("runs a job once, and the top tells of its return once", async () => {
    using bus = await watchBus(top);
    const probe = new Probe();
    const jid = await publish(top, "*", "cmd.run", [probe.command]);
    for (const relay of [east, west]) {
      expect(await untilStored(relay, jid, ["minion"])).toEqual({ minion: "done" });
      await untilOutboxesEmpty(relay);
    }
    await bus.waitFor(`salt/job/${await publish(top, "*", "test.ping")}/ret/minion`);
    expect(bus.tagged(`salt/job/${jid}/ret/minion`)).toHaveLength(1);
    expect(probe.runs).toHaveLength(1);
  });

  test("is printed once by a command", async () => {
    const outcome = await top.exec(["--out=json", "*", "test.ping"]);
    expect(printedJson(outcome)).toEqual({ minion: true });
    expect(outcome.stdout.match(/minion/g)).toHaveLength(1);
    expect(outcome.code).toBe(0);
  });

  test("answers through one relay while the other is dead, and does not run the job again when it is back", async () => {
    await killHard(east);
    const probe = new Probe();
    const jid = await publish(top, "*", "cmd.run", [probe.command]);
    expect(await untilStored(top, jid, ["minion"])).toEqual({ minion: "done" });

    await east.start();
    expect(await untilStored(east, jid, ["minion"])).toEqual({ minion: "done" });
    expect(probe.runs).toHaveLength(1);
  });
});
