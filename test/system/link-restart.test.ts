import { afterAll, beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { auditChecks, killAndAudit } from "../../bench/audit.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, publish, untilStored } from "../support/control.ts";
import type { Host } from "../support/host.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";
import { minionsOf, untilMapped, untilShown } from "../support/tree.ts";

const ESTABLISHED = "01";

/** The kernel's names for the sockets that are connected to these ports. */
function socketsTo(ports: number[]): string[] {
  const rows = readFileSync("/proc/net/tcp", "latin1").split("\n");
  const sockets = rows.flatMap((row) => {
    const [, , remote = "", state, , , , , , inode = ""] = row.trim().split(/\s+/);
    return state === ESTABLISHED && ports.includes(Number.parseInt(remote.slice(9), 16)) ? [inode] : [];
  });
  return [...new Set(sockets)].sort();
}

describeDaemons("Brine links through restarts in place", () => {
  const top = brineTop();
  const upper = brineRelay("upper", top, { order_masters: true, brine: { link_compression: "always" } });
  const lower = brineRelay("lower", upper);
  const minion = brineMinion("shallow", upper);
  let swarm: Swarm;

  const links = (): string[] => socketsTo([top.retPort, upper.retPort]);
  const mapped = (): string[] => ["upper/shallow up", ...swarm.ids.map((id) => `upper/lower/${id} up`)];
  /** A minion or a link that had been down or unknown would be up since later. */
  async function settledMap() {
    await untilMapped(top, ...mapped());
    const relays = ["upper", "upper/lower"].map((place) => untilShown(top, place, ({ map }) => map === "current"));
    return { links: (await Promise.all(relays)).map(({ link }) => link), minions: await minionsOf(top) };
  }

  /** Keeps jobs going down and returns going up, some of them large, until `work` is done. */
  async function underLoad(work: Promise<unknown>): Promise<void> {
    const load = async (ids: readonly string[], bytes: number): Promise<void> => {
      do await untilStored(top, await publish(top, ids, "swarm.sign", [bytes, 0]), ids);
      while (Bun.peek.status(work) === "pending");
    };
    await Promise.all([work, load(swarm.ids, 100), load(swarm.ids.slice(0, 3), 30_000), load(["swarm-9"], 1_200_000)]);
  }

  beforeAll(async () => {
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower, minion);
    swarm = await Swarm.start({ port: lower.retPort, minions: 10, replySeconds: [120, 120] });
  });
  afterAll(() => swarm.stop());

  const cases: [string, Host[]][] = [
    ["the top", [top]],
    ["a relay between two others", [upper]],
    ["every host at once", [top, upper, lower, minion]],
  ];
  test.each(cases)("a restart of %s keeps each connection, job and return", async (_what, hosts) => {
    const before = { map: await settledMap(), links: links() };
    expect(before.links).toHaveLength(3);
    const probe = new Probe();
    const waiting = top.exec(["--out=json", "-t", "60", "shallow", "cmd.run", probe.heldCommand]);
    await probe.untilStarted();

    await underLoad(Promise.all(hosts.map((host) => host.restartInPlace())));
    probe.release();
    expect(printedJson(await waiting)).toEqual({ shallow: "done" });
    expect(probe.runs).toHaveLength(1);
    expect({ map: await settledMap(), links: links() }).toEqual(before);
  });

  test("the map goes on changing afterwards", async () => {
    await minion.stop();
    await untilMapped(top, ...mapped().with(0, "upper/shallow down"));
    await minion.start();
    await untilMapped(top, ...mapped());
  });

  test("a link whose settings have changed is made anew", async () => {
    const before = links();
    lower.configure("master", { brine: { link_compression: "never" } });
    await lower.restartInPlace();
    await settledMap();
    expect(await call(top, ["swarm-0"], "test.ping")).toEqual({ "swarm-0": true });
    expect(links().filter((socket) => !before.includes(socket))).toHaveLength(1);
  });

  test("every job reached each minion once, and every return is stored once, as it was sent", async () => {
    const { ledger } = swarm;
    expect(ledger.repeatedDeliveries).toBe(0);
    const audit = await killAndAudit(top, [ledger]);
    // The Brine minion's returns are in no ledger.
    expect(Object.values(auditChecks({ ...audit, surplus: audit.surplus - cases.length }))).toEqual([true, true, true]);
  });
});
