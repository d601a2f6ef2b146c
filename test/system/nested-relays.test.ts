import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { publish, untilStored } from "../support/control.ts";
import { EventWriter, watchBus } from "../support/event-writer.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("relays nested three deep", () => {
  // A command that waited for this timer would fail the test.
  const top = brineTop({ timeout: 600, syndic_wait: 600 });
  const upper = brineRelay("upper", top, { order_masters: true });
  const middle = brineRelay("middle", upper, { order_masters: true });
  const lower = brineRelay("lower", middle);

  beforeAll(async () => {
    await startBelow(await top.start(), upper);
    await startBelow(upper, middle, brineMinion("shallow", upper));
    await startBelow(middle, lower);
    await startBelow(lower, brineMinion("deep", lower));
  });

  test("a command ends on the last return, with the minions of every level and no relay", async () => {
    const outcome = await top.exec(["--out=json", "*", "test.ping"]);
    expect(printedJson(outcome)).toEqual({ shallow: true, deep: true });
    expect(outcome.code).toBe(0);
  });

  test("a command ends when every level has said that nothing matches", async () => {
    const outcome = await top.exec(["nobody*", "test.ping"]);
    expect(outcome).toMatchObject({ code: 2, stdout: expect.stringContaining("No minions matched") });
  });

  test("an event reaches the top once bare, and once with its path", async () => {
    using bus = await watchBus(top);
    using writer = await EventWriter.connect(lower);
    writer.fire("disk/full");
    writer.fire("the/end");
    await bus.waitFor("the/end");
    expect(bus.tagged(/disk\/full$/).map(({ tag }) => tag)).toEqual([
      "disk/full",
      "syndic/upper/syndic/middle/syndic/lower/disk/full",
    ]);
  });

  test("a return arrives although every relay on its way was killed", async () => {
    const probe = new Probe();
    const jid = await publish(top, "deep", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    await Promise.all([upper, middle].map(killHard));
    probe.release();
    await untilStored(lower, jid, ["deep"]);
    await killHard(lower);

    await Promise.all([lower, middle, upper].map((relay) => relay.launch()));
    expect(await untilStored(top, jid, ["deep"])).toEqual({ deep: "done" });
    expect(probe.runs).toHaveLength(1);
  });
});
