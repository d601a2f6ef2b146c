import { beforeAll, expect, test } from "bun:test";
import { printedJson } from "../support/command.ts";
import { byId, listTarget, returnsOnBus, startJob } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { startAll, stockMinions } from "./fleet.ts";

const FILTERING = { zmq_filtering: true };

await describeWithSalt("a Brine relay in a tree that uses zmq_filtering", RELEASES, () => {
  let top: MasterHost;
  let relay: RelayHost;
  let filtering: MinionHost[];
  let plain: MinionHost[];

  const ping = async (...target: string[]) => printedJson(await relay.exec(["--out=json", ...target, "test.ping"]));

  beforeAll(async () => {
    top = await new MasterHost({ software: "3006.29", settings: { ...TOP_SETTINGS, ...FILTERING } }).start();
    relay = new RelayHost({ software: "brine", master: top, settings: FILTERING, minionSettings: FILTERING });
    await relay.start();
    filtering = stockMinions(relay, "filtering", { settings: FILTERING });
    plain = stockMinions(relay, "plain");
    await startAll([...filtering, ...plain]);
  });

  test("a glob reaches minions with and without filtering", async () => {
    expect(await ping("*")).toEqual(byId([...filtering, ...plain], () => true));
  });

  test("a list reaches filtering minions", async () => {
    expect(await ping(...listTarget(filtering))).toEqual(byId(filtering, () => true));
  });

  // The top sends a job on the `syndic` topic if it matches one of the top's own keys, and on `broadcast` if not.
  test.each([
    ["syndic", ["*"]],
    ["broadcast", ["-G", "id:filtering-*"]],
  ])("a job that the top sends on the %s topic is relayed", async (topic, target) => {
    using bus = await top.events();
    const jid = await startJob(top, [...target, "test.echo", topic]);
    expect(await returnsOnBus(bus, jid, filtering)).toMatchObject(byId(filtering, () => ({ return: topic })));
  });

  // From 3007 on, such a minion reads a topic frame as a message of its own, and complains.
  test("minions without filtering are sent no topic frames", () => {
    for (const minion of plain) expect(minion.log()).not.toContain("CRITICAL");
  });
});
