import { beforeAll, expect, test } from "bun:test";
import { FIND_JOB } from "../../src/jobs/stock-top/remarks.ts";
import { brineRelay, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, publish, untilStored } from "../support/control.ts";
import { byId, untilAnswering } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import type { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Release, TRANSPORTS, type Transport } from "../support/releases.ts";
import { namesakeOf } from "../support/stock-tools.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix, startAll } from "./fleet.ts";

const FLEET = matrix<[Release, Transport]>({
  full: RELEASES.flatMap((release) => TRANSPORTS.map((transport): [Release, Transport] => [release, transport])),
  covering: [
    ["3006.29", "zeromq"],
    ["3007.16", "tcp"],
    ["3008.4", "zeromq"],
  ],
});
const COMMANDS = matrix<Release>({ full: [...RELEASES], covering: ["3008.4"] });

await describeWithSalt("stock minions below a top and a relay that restart in place", RELEASES, () => {
  let top: MasterHost;
  let relay: RelayHost;
  let minions: MinionHost[];

  beforeAll(async () => {
    top = await new MasterHost({ software: "brine", id: "top", settings: TOP_SETTINGS }).start();
    relay = brineRelay("relay", top);
    await startBelow(top, relay);
    minions = FLEET.map(
      ([software, transport]) =>
        new MinionHost({ id: `${transport}-${software}`, software, transport, master: relay, env: { SLOW: "yes" } }),
    );
    await startAll(minions);
    await untilAnswering(top, minions);
  });

  test("under steady jobs, none signs in again, and each runs and returns every job once", async () => {
    using bus = await relay.events();
    const ids = minions.map(({ id }) => id);
    const probe = new Probe();
    const restarts = (async () => [await relay.restartInPlace(), await top.restartInPlace()])();
    let jobs = 0;
    const runJobs = async (): Promise<void> => {
      while (Bun.peek.status(restarts) === "pending") {
        jobs++;
        expect(await call(top, ids, "cmd.shell", [probe.command])).toEqual(byId(minions, () => "done"));
      }
    };
    await Promise.all([restarts, runJobs(), runJobs()]);
    const last = await publish(top, ids, "test.ping");
    await untilStored(top, last, ids);
    await bus.waitFor(`salt/job/${last}/new`);

    expect(await restarts).toMatchObject([{ closed: 0 }, { closed: 0 }]);
    expect(probe.runs).toHaveLength(jobs * ids.length);
    expect(bus.tagged(/^salt\/(auth|minion\/.*\/start)$/)).toEqual([]);
  });

  test.each(COMMANDS)("a salt %s command that waits at the top gets all its returns", async (release) => {
    const probe = new Probe();
    const waiting = top.stock(release, "salt", ["-t", "2", "--out=json", "*", "cmd.shell", probe.heldCommand]);
    await probe.untilStarted(minions.length);
    using bus = await top.events();
    await top.restartInPlace();
    // Its timeout has passed, so only its hold on the relay keeps Salt 3008 waiting.
    await until("it to ask twice", () => bus.tagged(/\/new$/).filter(({ data }) => data.fun === FIND_JOB).length >= 2);
    probe.release();
    expect(printedJson(await waiting)).toEqual(byId(minions, () => "done"));
  });

  test("so does one that is kept waiting by the return of a quick minion with the relay's id", async () => {
    const namesake = await namesakeOf(relay, top).start();
    const [slow] = minions as [MinionHost];
    const probe = new Probe();
    using bus = await top.events();
    const job = [
      "-L",
      `relay,${slow.id}`,
      "cmd.run",
      `if [ -n "$SLOW" ]; then ${probe.heldCommand}; else echo quick; fi`,
    ];
    const waiting = top.stock("3008.4", "salt", ["-t", "2", "--out=json", ...job]);
    await Promise.all([probe.untilStarted(), bus.waitFor(/\/ret\/relay$/)]);
    await top.restartInPlace();
    probe.release();
    expect(printedJson(await waiting)).toEqual({ relay: "quick", [slow.id]: "done" });
    await namesake.stop();
  });
});
