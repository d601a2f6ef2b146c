import { beforeAll, expect, test } from "bun:test";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ControlClient } from "../../src/control/socket/client.ts";
import { MINIONS } from "../../src/control/tree/minions-call.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import { killHard } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { minionPkiDir } from "../support/minion-identity.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Release, TRANSPORTS, type Transport } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix, startAll, stockMinions } from "./fleet.ts";

/** A command that waits for a timer outlasts its test. */
const NO_TIMERS = { timeout: 600, gather_job_timeout: 600 };
const AWAY = /^Minion did not return\. \[Not connected\] It was away when the job went out; not connected since 20/;
const NEVER_SEEN = "Minion did not return. [Not connected] It was away when the job went out.";

async function minionsOf(master: MasterHost) {
  const client = new ControlClient({ clock, network }, master.sockDir);
  const { minions } = await client.call(MINIONS, { page: null }).finally(() => client.close());
  return new Map(minions.map((minion) => [minion.id, minion]));
}

function untilSeen(master: MasterHost, states: Record<string, "up" | "down">) {
  return until(`presence to be ${JSON.stringify(states)}`, async () => {
    const minions = await minionsOf(master);
    return Object.entries(states).every(([id, state]) => minions.get(id)?.state === state) && minions;
  });
}

/** Salt will not start while the process in its pid file exists, even if that is dead and has yet to be reaped. */
function revive(minion: MinionHost): Promise<MinionHost> {
  rmSync(join(minion.root, "var/run/process_responsibility_salt-minion.pid"), { force: true });
  return minion.start();
}

const ping = async (master: MasterHost, target = "*") =>
  printedJson(await master.exec(["--out=json", target, "test.ping"]));

for (const transport of TRANSPORTS) {
  await describeWithSalt(`the presence of stock minions at one address, over ${transport}`, RELEASES, () => {
    const away = expect.stringMatching(AWAY);
    let master: MasterHost;
    let minions: [MinionHost, MinionHost, MinionHost];

    beforeAll(async () => {
      const settings = { ...NO_TIMERS, presence_events: true, loop_interval: 1, brine: { heartbeat_seconds: 0.7 } };
      master = await new MasterHost({ software: "brine", transport, settings }).start();
      master.preAccept(new MinionHost({ id: "never", software: "brine", master }));
      minions = stockMinions(master, "m") as typeof minions;
      await startAll(minions);
    });

    test("a key that has never connected costs no wait", async () => {
      expect(await ping(master)).toEqual({ "m-3006": true, "m-3007": true, "m-3008": true, never: NEVER_SEEN });
    });

    test("a killed minion is named at once, and Salt's events tell of it", async () => {
      using bus = await master.events();
      await bus.waitFor("salt/presence/present");
      await killHard(minions[2]);
      expect(await ping(master)).toEqual({ "m-3006": true, "m-3007": true, "m-3008": away, never: NEVER_SEEN });
      const lost = () => bus.tagged("salt/presence/change").find(({ data }) => String(data.lost) === "m-3008");
      expect((await until("the loss to be announced", lost)).data.new).toEqual([]);
    });

    test("salt-call does not bring it back", async () => {
      const before = (await minionsOf(master)).get("m-3008");
      succeeded(await minions[2].stock("3008.4", "salt-call", ["test.ping"]));
      expect((await minionsOf(master)).get("m-3008")).toEqual(before);
    });

    test("after a restart the others are found without a job, and it is away as long as it was", async () => {
      const before = (await minionsOf(master)).get("m-3008");
      await master.restart();
      const after = await untilSeen(master, { "m-3006": "up", "m-3007": "up", "m-3008": "down", never: "down" });
      expect(after.get("m-3008")).toEqual(before);
    });

    test("one that has sent nothing since the restart is missed when it is killed", async () => {
      await killHard(minions[0]);
      expect(await ping(master)).toEqual({ "m-3006": away, "m-3007": true, "m-3008": away, never: NEVER_SEEN });
    });

    test("a job that is given right after a restart waits for those that were up", async () => {
      await master.restart();
      expect(await ping(master, "m-3007")).toEqual({ "m-3007": true });
    });

    test("one that comes back is up, and one that is stopped is down", async () => {
      await Promise.all([revive(minions[0]), minions[1].stop()]);
      expect(await ping(master)).toEqual({ "m-3006": true, "m-3007": away, "m-3008": away, never: NEVER_SEEN });
    });

    if (transport === "tcp") return;
    test("one that answers no ping is down, and its neighbour is left alone", async () => {
      await revive(minions[2]);
      const before = await untilSeen(master, { "m-3006": "up", "m-3008": "up" });
      minions[0].kill("SIGSTOP");
      const after = await untilSeen(master, { "m-3006": "down" });
      expect(after.get("m-3006")?.cause).toBe("nothing came for 4 pings");
      expect(after.get("m-3008")).toEqual(before.get("m-3008"));
    });
  });
}

/** Only a 3006 syndic on ZeroMQ names itself after a restart. The others are known by what they pass on. */
async function untilHeardFrom(relay: RelayHost, release: Release): Promise<void> {
  using bus = await relay.master.events();
  await until("the syndic to pass an event on", async () => {
    succeeded(await relay.stock(release, "salt-run", ["event.send", "hello"]));
    return bus.tagged(/hello$/).length > 0;
  });
}

const syndics = matrix<[Release, Transport]>({
  full: RELEASES.flatMap((release) => TRANSPORTS.map((transport): [Release, Transport] => [release, transport])),
  covering: [["3006.29", "zeromq"]],
});

for (const [software, transport] of syndics) {
  await describeWithSalt(`a ${software} syndic and a minion with one id, over ${transport}`, [software], () => {
    let top: MasterHost;
    let relay: RelayHost;
    let twin: MinionHost;

    beforeAll(async () => {
      const settings = { ...TOP_SETTINGS, ...NO_TIMERS };
      top = await new MasterHost({ software: "brine", transport, settings }).start();
      top.preAccept(new MinionHost({ id: "never", software: "brine", master: top }));
      relay = new RelayHost({ software, master: top });
      twin = new MinionHost({ id: relay.id, software, master: top });
      cpSync(minionPkiDir(relay), minionPkiDir(twin), { recursive: true });
      await startAll([relay, twin]);
    });

    test("the minion is down when it is killed, though the syndic is there, even after a restart", async () => {
      await top.restart();
      if (software !== "3006.29" || transport === "tcp") await untilHeardFrom(relay, software);
      // Nobody is down until both are back.
      await untilSeen(top, { relay: "up", never: "down" });
      await killHard(twin);
      await untilSeen(top, { relay: "down" });
    });

    test("the syndic is unreachable when it is killed, though the minion is there", async () => {
      await revive(twin);
      await killHard(relay);
      const outcome = await top.exec(["--out=json", "*", "test.ping"]);
      expect(printedJson(outcome)).toEqual({ relay: true, never: NEVER_SEEN });
      expect(outcome.stderr).toMatch(/relay.*unreachable.*since 20/);
    });
  });
}
