import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilOutboxesEmpty } from "../support/control.ts";
import type { EventReader } from "../support/event-reader.ts";
import { BRINE, type Host } from "../support/host.ts";
import { returnsOnBus, untilAnswering } from "../support/jobs.ts";
import { complaintsOf } from "../support/logged.ts";
import { MasterHost } from "../support/master-host.ts";
import { Probe } from "../support/probe.ts";
import { RELEASES, type Release, TRANSPORTS, type Transport } from "../support/releases.ts";
import { publishOnStock } from "../support/stock-publish.ts";
import { NO_TIMEOUT } from "../support/stock-tools.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { Valve } from "../support/valve.ts";
import { matrix } from "./fleet.ts";

const FULL = process.env.BRINE_MATRIX === "full";
/** A valve that is shut must not look like a dead link. */
const PATIENT = { brine: { heartbeat_seconds: 600 } };
/** A master that has just started may be slow to answer. A later try would show as a connection. */
const SLOW_START = "cannot join a master";

const cases = matrix<[Release, Transport]>({
  full: RELEASES.flatMap((release) => TRANSPORTS.map((transport): [Release, Transport] => [release, transport])),
  covering: [
    ["3006.29", "tcp"],
    ["3008.4", "zeromq"],
  ],
});

for (const [release, transport] of cases) {
  await describeWithSalt(`restarts in place below a ${release} master, over ${transport}`, [release], () => {
    const settings = { order_masters: true, syndic_wait: 1 };
    const top = new MasterHost({ id: "top", software: release, transport, settings });
    const [requests, publishes] = [new Valve(top.retPort), new Valve(top.publishPort)];
    const relay = brineRelay("relay", top, { ...PATIENT, syndic_master_port: requests.port });
    relay.configure("minion", { publish_port: publishes.port });
    const lower = brineMinion("lower", relay);
    const direct = brineMinion("direct", top, { ...PATIENT, master_port: requests.port, publish_port: publishes.port });
    const salt = (...args: string[]) => top.exec(["--out=json", ...args]);
    const connections = () => [requests, publishes].map(({ opened, closed }) => ({ opened, closed }));
    const complaints = () => [relay, direct].flatMap(complaintsOf).filter(({ msg }) => !msg.startsWith(SLOW_START));
    let bus: EventReader;
    let before: ReturnType<typeof connections>;

    beforeAll(async () => {
      await top.start();
      using starts = await top.events();
      await Promise.all([relay.start().then(() => lower.start()), direct.start()]);
      await untilAnswering(top, [lower, direct]);
      await Promise.all(["syndic/relay", "minion/direct"].map((who) => starts.waitFor(`salt/${who}/start`)));
      await until("the grains to have gone", () => requests.opened - requests.closed === 2);
      bus = await top.events();
      before = connections();
    });

    /** What is sent again would come before the answer to a later job. */
    async function settle(): Promise<void> {
      await returnsOnBus(bus, await publishOnStock(top, ["lower", "direct"], "test.ping"), [lower, direct]);
      await untilOutboxesEmpty(relay);
    }

    // A sign-in and a request for pillar each take a new connection.
    afterEach(async () => {
      await settle();
      expect(connections()).toEqual(before);
      expect(bus.tagged(/^salt\/auth$|^salt\/\w+\/(relay|direct)\/start$/)).toEqual([]);
      const said = bus
        .tagged(/^salt\/job\/\d+\/ret\/|^syndic\/relay\/\d+$/)
        .map(({ tag, data }) => JSON.stringify([tag, data.minions, data.return]));
      expect(said).toEqual([...new Set(said)]);
      expect(complaints()).toEqual([]);
    });

    afterAll(() => {
      for (const each of [bus, requests, publishes]) each.close();
    });

    test("under steady jobs, each runs once and each command gets its returns", async () => {
      const probe = new Probe();
      const jids: string[] = [];
      let restarting = true;
      async function publishSteadily(): Promise<void> {
        while (restarting) {
          jids.push(await publishOnStock(top, ["lower", "direct"], "cmd.run", [probe.command]));
          await returnsOnBus(bus, jids.at(-20) ?? "", jids.length < 20 ? [] : [lower, direct]);
        }
      }
      async function commandSteadily(): Promise<void> {
        while (restarting) {
          const outcome = await salt(...NO_TIMEOUT, "-L", "lower,relay,direct", "test.ping");
          expect([printedJson(outcome), outcome.code]).toEqual([{ lower: true, relay: true, direct: true }, 0]);
        }
      }
      async function restart(): Promise<void> {
        for (let round = 0; round < (FULL ? 4 : 1); round++) {
          await Promise.all([relay, direct].map((host) => host.restartInPlace()));
        }
      }
      await Promise.all([publishSteadily(), commandSteadily(), restart().finally(() => (restarting = false))]);
      for (const jid of jids) await returnsOnBus(bus, jid, [lower, direct]);
      expect(probe.runs).toHaveLength(2 * jids.length);
    });

    test.each([
      ["relay", relay, lower],
      ["minion", direct, direct],
    ])("a %s goes on with a publish and a reply that are half read", async (_role, host: Host, target: Host) => {
      const probe = new Probe();
      publishes.shutAfter(100);
      const jid = await publishOnStock(top, [target.id], "cmd.run", [probe.heldCommand]);
      await publishes.untilHolding();
      await host.restartInPlace();
      publishes.open();
      await probe.untilStarted();
      if (host === relay) await untilOutboxesEmpty(relay);

      requests.shutAfter(20);
      probe.release();
      await requests.untilHolding();
      await host.restartInPlace();
      requests.open();
      expect((await returnsOnBus(bus, jid, [target]))[target.id]).toMatchObject({ return: "done" });
      expect(probe.runs).toHaveLength(1);
    });

    test("the job that restarts a minion returns", async () => {
      const command = [...BRINE, "restart", "-c", direct.configDir].join(" ");
      const jid = await publishOnStock(top, ["direct"], "cmd.run", [command]);
      expect((await returnsOnBus(bus, jid, [direct])).direct).toMatchObject({
        return: expect.stringMatching(/^Restarted the minion .*: kept 2 connections, /),
        retcode: 0,
      });
    });

    test.if(FULL || release === "3008.4")("a command that has asked after its job need not ask again", async () => {
      const probe = new Probe();
      const { length: earlier } = bus.events;
      const asked = () =>
        bus.events
          .slice(earlier)
          .filter(({ tag, data }) => /^salt\/job\/\d+\/new$/.test(tag) && data.fun === "saltutil.find_job");
      top.configure("master", { gather_job_timeout: 600 });
      const running = salt("-t", "3", "-L", "lower", "cmd.run", probe.heldCommand);
      await until("a question to be answered", () =>
        asked().some(({ data }) => bus.tagged(new RegExp(`${data.jid}/ret/`))[0]),
      );
      await relay.restartInPlace();
      probe.release();
      const outcome = await running;
      expect([printedJson(outcome), outcome.code]).toEqual([{ lower: "done" }, 0]);
    });
  });
}
