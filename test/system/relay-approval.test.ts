import { expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Swarm } from "../../bench/swarm/swarm.ts";
import {
  addressOf,
  brineMinion,
  brineRelay,
  brineTop,
  shareKeyPair,
  startBelow,
  untilPeers,
} from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import {
  call,
  publish,
  statusOf,
  storedReturns,
  untilStatus,
  untilStored,
  untilWarned,
  warningCount,
} from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import type { Host, Settings } from "../support/host.ts";
import { logged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { minionPkiDir } from "../support/minion-identity.ts";
import { Probe } from "../support/probe.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { untilMapped } from "../support/tree.ts";
import { until } from "../support/until.ts";

const NOT_A_RELAY = "brine key --approve-relay";
const REFUSED = "refused what a Brine peer sent";

const strictTop = (settings: Settings = {}): MasterHost => brineTop({ auto_accept: false, ...settings });
const relaysOf = async (top: MasterHost) => printedJson(succeeded(await top.key(["--list-relays", "--out=json"])));
const isMarked = (top: MasterHost, id: string): boolean => existsSync(join(top.cacheDir, "syndics", id));
const stopAll = (...hosts: Host[]) => Promise.all(hosts.map((host) => host.stop()));

async function targeted(top: MasterHost): Promise<unknown> {
  return JSON.parse((await top.exec(["--out=json", "--preview-target", "*"])).stdout);
}

describeDaemons("who is a relay", () => {
  test("a relay waits until it is approved, loses nothing, and is cut off when that is withdrawn", async () => {
    const top = strictTop();
    const relay = brineRelay("relay", top);
    top.preAccept(relay);
    await top.start();
    await startBelow(await relay.launch(), brineMinion("web", relay));
    await untilWarned(top, NOT_A_RELAY);
    expect(logged(top, NOT_A_RELAY)[0]).toMatchObject({ id: "relay" });
    const early = await publish(relay, "web", "test.ping");
    await untilStored(relay, early, ["web"]);
    expect(await relaysOf(top)).toEqual({ relays: {}, waiting: ["relay"] });
    await until("a job to name the cure", async () =>
      (await top.exec(["*", "test.ping"])).stdout.includes(NOT_A_RELAY),
    );
    expect([await storedReturns(top, early), isMarked(top, "relay")]).toEqual([undefined, false]);

    expect(succeeded(await top.key(["-y", "--approve-relay", "relay"])).stdout).toEndWith("Relay relay approved.\n");
    expect(await untilStored(top, early, ["web"])).toEqual({ web: true });
    expect((await top.key(["--list-relays"])).stdout).toBe("Relays:\nrelay:  approved\nWaiting for Approval:\n");
    expect(isMarked(top, "relay")).toBeTrue();

    const probe = new Probe();
    const held = await publish(top, "web", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    succeeded(await top.key(["-y", "--withdraw-relay", "relay"]));
    expect([(await statusOf(top)).brine_peers, isMarked(top, "relay")]).toEqual([0, false]);
    probe.release();
    await untilStored(relay, held, ["web"]);

    await top.stop();
    succeeded(await top.key(["-y", "--approve-relay", "rel*"]));
    await top.start();
    expect(await untilStored(top, held, ["web"])).toEqual({ web: "done" });
    await stopAll(top, relay);
  });

  test("a marker counts at the first start only, and another key under that id is not approved", async () => {
    const top = strictTop();
    const [old, late] = [brineRelay("old", top), brineRelay("late", top)];
    top.preAccept(old, late);
    writeFiles(top.cacheDir, { "syndics/old": "", "syndics/gone": "" });
    await startBelow(await top.start(), old);
    await top.stop();
    writeFiles(top.cacheDir, { "syndics/late": "" });
    await top.start();
    await late.launch();
    await untilWarned(top, NOT_A_RELAY);
    await untilPeers(top, 1);
    expect(await relaysOf(top)).toEqual({
      relays: { old: { by: "approval", globs: null, minion: false } },
      waiting: ["late"],
    });

    await stopAll(old, late);
    const heir = brineRelay("old", top);
    top.preAccept(heir);
    await heir.launch();
    await until("the heir to wait", async () => Bun.deepEquals((await relaysOf(top)).waiting, ["late", "old"]));
    expect([(await statusOf(top)).brine_peers, isMarked(top, "old"), isMarked(top, "gone")]).toEqual([0, false, true]);
    await stopAll(top, heir);
  });

  test("a marked relay is kept where its approval cannot be written", async () => {
    const top = strictTop();
    const relay = brineRelay("relay", top);
    top.preAccept(relay);
    writeFiles(top.cacheDir, { "syndics/relay": "" });
    writeFiles(top.pkiDir, { brine_relays: "a file where the folder should be" });
    await startBelow(await top.start(), relay);
    await untilWarned(top, "cannot record the approval");
    await untilPeers(await top.restart(), 1);
    await stopAll(top, relay);
  });

  test("a relay is a minion only while one shares its key, whichever came first", async () => {
    const top = strictTop();
    const [relay, absent] = [brineRelay("relay", top), brineRelay("absent", top)];
    const minion = brineMinion("relay", top);
    const keyPair = ["minion.pem", "minion.pub"].map((name) => [name, readFileSync(join(minionPkiDir(relay), name))]);
    rmSync(minionPkiDir(minion), { recursive: true });
    writeFiles(minionPkiDir(minion), Object.fromEntries(keyPair));
    top.preAccept(relay, absent);
    await startBelow(await top.start(), minion);
    await minion.stop();
    await top.restart();
    succeeded(await top.key(["-y", "--approve-relay", "relay,absent"]));
    await startBelow(top, relay);
    expect(await targeted(top)).toEqual(["relay"]);

    succeeded(await top.key(["--forget-minion", "relay"]));
    expect((await top.key(["--forget-minion", "relay"])).code).toBe(1);
    await top.restart();
    await untilMapped(top);
    await minion.start();
    await untilMapped(top, "relay up");
    await stopAll(top, relay, minion);
  });
});

describeDaemons("whom a key may speak for", () => {
  const returnsFor = (jid: string, ids: string[]) => ({
    cmd: "_syndic_return",
    load: [{ id: "any", jid, fun: "test.ping", return: Object.fromEntries(ids.map((id) => [id, { return: "said" }])) }],
  });
  const relayed = (relay: string, ...events: object[]) => ({ cmd: "_minion_event", pretag: `syndic/${relay}`, events });

  /** Scripted keys `key-0` and so on, beside the accepted minion `own`, which is away. */
  async function withKeys(minions: number, relays: Record<string, string[]>) {
    const top = strictTop({ autosign_file: "/autosign", brine: { relays } });
    writeFiles(top.root, { autosign: "key-*" });
    chmodSync(join(top.root, "autosign"), 0o644);
    top.preAccept(brineMinion("own", top));
    await top.start();
    const swarm = await Swarm.start({ port: top.retPort, prefix: "key", minions, tries: 1, replySeconds: [2, 2] });
    return { top, swarm, jid: await publish(top, "own", "test.ping") };
  }

  test("a plain minion speaks for nobody, until it is approved, and then not for this master's own", async () => {
    const { top, swarm, jid } = await withKeys(1, {});
    using _swarm = swarm;
    using bus = await watchBus(top);
    const send = (load: Record<string, unknown>) => swarm.minions[0]?.send([load]);
    const startOf = (id: string) => ({ tag: `salt/minion/${id}/start`, data: {} });
    expect(await send(returnsFor(jid, ["own", "web"]))).toBeFalse();
    expect(await send(relayed("key-0", startOf("web")))).toBeFalse();
    await send(relayed("other", { tag: "disk/full", data: {} }));
    await untilWarned(top, NOT_A_RELAY, 2);
    await bus.waitFor("disk/full");
    expect([await storedReturns(top, jid), bus.tagged(/^syndic|web/)]).toEqual([{}, []]);

    succeeded(await top.key(["-y", "--approve-relay", "key-0"]));
    await until("an answer", () => send(returnsFor(jid, ["own", "web", "key-0"])));
    expect(await untilStored(top, jid, ["web"])).toEqual({ web: "said", "key-0": "said" });
    const sentByOwn = { tag: "deploy", data: { cmd: "_minion_event", id: "own" } };
    await until("an answer", () => send(relayed("key-0", startOf("own"), sentByOwn, startOf("web"))));
    await bus.waitFor("syndic/key-0/salt/minion/web/start");
    expect(bus.tagged(/own\/start|deploy/)).toEqual([]);
    await top.stop();
  });

  test("globs in brine.relays decide alone", async () => {
    const { top, swarm, jid } = await withKeys(3, { "key-0": ["web*"], "key-1": ["own"], "key-2": [] });
    using _swarm = swarm;
    const storedAfter = async (index: number, ids: string[]) => {
      await until("an answer", () => swarm.minions[index]?.send([returnsFor(jid, ids)]));
      return Object.keys((await storedReturns(top, jid)) ?? {});
    };
    expect(await storedAfter(2, ["own", "web1", "db1"])).toEqual([]);
    expect(await storedAfter(0, ["own", "web1", "db1"])).toEqual(["web1"]);
    expect(await storedAfter(1, ["own", "web2"])).toEqual(["own", "web1"]);
    expect(await top.key(["-y", "--withdraw-relay", "key-0"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("named in brine.relays"),
    });
    await top.stop();
  });

  test.each([
    [["web", "lower"], 0],
    [["web"], 1],
  ])(
    "with the globs %j, a relay's word for another that has two paths is refused %d times",
    async (upperGlobs, times) => {
      const top = strictTop({ brine: { relays: { upper: upperGlobs, lower: ["web"] } } });
      const upper = brineRelay("upper", top, { order_masters: true });
      const lower = brineRelay("lower", upper, { syndic_master: [top, upper].map(addressOf) });
      shareKeyPair(top, upper);
      top.preAccept(upper, lower);
      await startBelow(await top.start(), upper);
      await startBelow(upper, lower);
      await startBelow(lower, brineMinion("web", lower));
      await untilMapped(top, "lower/web up", "upper/lower/web up");
      expect(await top.exec(["--out=json", "*", "test.ping"]).then(printedJson)).toEqual({ web: true });
      await untilWarned(top, REFUSED, times);
      for (const relay of [lower, upper])
        await untilStatus(relay, "no forecast owed", ({ outboxes }) =>
          Object.values(outboxes).every(({ control }) => !control),
        );
      expect(Math.min(1, await warningCount(top, REFUSED))).toBe(times);
      await stopAll(top, upper, lower);
    },
  );

  test("a Brine relay's returns outside its globs are refused", async () => {
    const top = strictTop({ brine: { relays: { upper: ["web*"] } } });
    const upper = brineRelay("upper", top, { order_masters: true });
    const lower = brineRelay("lower", upper);
    top.preAccept(upper);
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower);
    await startBelow(lower, brineMinion("web", lower), brineMinion("db", lower));
    const jid = await publish(lower, "*", "test.ping");
    await untilWarned(top, REFUSED);
    expect(await untilStored(top, jid, ["web"])).toEqual({ web: true });
    expect(await call(top, ["web"], "test.ping")).toEqual({ web: true });
    expect(await top.exec(["--out=json", "*", "test.ping"]).then(printedJson)).toEqual({ web: true });
  });
});
