import { beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withBridge } from "../support/bridge.ts";
import { brineMaster, brineMinion, killHard, startBelow, untilPeers } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import {
  publish,
  statusOf,
  storedReturns,
  untilStatus,
  untilStored,
  untilWarned,
  warningCount,
} from "../support/control.ts";
import { EventWriter, watchBus } from "../support/event-writer.ts";
import type { Settings } from "../support/host.ts";
import { untilAnswering } from "../support/jobs.ts";
import type { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RELEASES } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix } from "./fleet.ts";

type Row = Record<string, unknown>;
type Event = { tag: string; data: Row };

/** The backend of site-modules/ledger.py. */
class Ledger {
  readonly folder = scratchFolder();
  readonly settings = { returner_dirs: [join(import.meta.dir, "site-modules")], "ledger.folder": this.folder };

  constructor() {
    writeFiles(this.folder, { calls: "" });
  }

  calls<Value = Row>(name: string): Value[] {
    const lines = readFileSync(join(this.folder, "calls"), "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line)).flatMap(({ call, value }) => (call === name ? [value] : []));
  }

  of(name: string, jid: string): Row[] {
    return this.calls(name).filter((row) => row.jid === jid);
  }

  get tags(): string[] {
    return this.calls<Event[]>("event_return").flatMap((events) => events.map(({ tag }) => tag));
  }

  untilTagged(...tags: string[]): Promise<unknown> {
    return until(`the ledger to have ${tags}`, () => tags.every((tag) => this.tags.includes(tag)));
  }

  /** Until what this gives is disposed of. */
  be(state: "down" | "stalled" | "tableless"): Disposable {
    writeFiles(this.folder, { [state]: "" });
    return { [Symbol.dispose]: () => rmSync(join(this.folder, state)) };
  }
}

async function echo(master: MasterHost, text = "hi"): Promise<string> {
  const jid = await publish(master, "web1", "test.echo", [text]);
  await untilStored(master, jid, ["web1"]);
  return jid;
}

async function fire(master: MasterHost, tags: string[], data?: Row): Promise<void> {
  using bus = await watchBus(master);
  using writer = await EventWriter.connect(master);
  for (const tag of tags) writer.fire(tag, data);
  await bus.waitFor(tags.at(-1) ?? "");
}

const tagsOf = (jid: string): string[] => [`salt/job/${jid}/new`, `salt/job/${jid}/ret/web1`];

function untilEach(master: MasterHost, holds: (returner: Row) => boolean): Promise<unknown> {
  return untilStatus(master, "the state of its returners", (status) =>
    Object.values((status as unknown as { returners: Record<string, Row> }).returners).every(holds),
  );
}

for (const release of matrix({ full: [...RELEASES], covering: [RELEASES[2]] })) {
  await describeWithSalt(`a returner for events and jobs on Salt ${release}`, RELEASES, () => {
    const ledger = new Ledger();
    const filters = { event_return_whitelist: ["salt/job/*", "site/*"], event_return_blacklist: ["site/noise"] };
    const returners = { event_return: "ledger", master_job_cache: "ledger", ...filters, ...ledger.settings };
    const master = brineMaster(withBridge(release, returners));

    beforeAll(async () => startBelow(await master.start(), brineMinion("web1", master)));

    test("it gets each job, return and wanted event", async () => {
      const jid = await echo(master);
      await fire(master, ["other", "site/noise", "site/news"], { count: 1 });
      await ledger.untilTagged(...tagsOf(jid), "site/news");
      expect(ledger.tags.toSorted()).toEqual([...tagsOf(jid), "site/news"]);
      const news = { tag: "site/news", data: { count: 1, _stamp: expect.any(String) } };
      expect(ledger.calls<Event[]>("event_return").flat()).toContainEqual(news);

      await until("the return", () => ledger.of("returner", jid).length);
      expect(ledger.of("save_load", jid)).toMatchObject([{ fun: "test.echo", arg: ["hi"], minions: ["web1"] }]);
      expect(ledger.of("returner", jid)).toMatchObject([{ id: "web1", fun: "test.echo", return: "hi", success: true }]);
      await until("old jobs to be removed", () => existsSync(join(ledger.folder, "cleaned")));
    });

    test.each([...RELEASES])("salt %s finds its job there, and so waits for it", async (tools) => {
      const outcome = await master.stock(tools, "salt", ["-t", "60", "--out=json", "web1", "test.echo", `v${tools}`]);
      expect(printedJson(succeeded(outcome))).toEqual({ web1: `v${tools}` });
      expect(ledger.calls("save_load").filter(({ arg }) => String(arg) === `v${tools}`)).toHaveLength(1);
    });

    test("one that stalls holds up no return", async () => {
      const jids: string[] = [];
      {
        using _ = ledger.be("stalled");
        jids.push(await echo(master), await echo(master));
        expect(jids.flatMap((jid) => ledger.of("returner", jid))).toEqual([]);
      }
      await ledger.untilTagged(...jids.flatMap(tagsOf));
      await until("the returns", () => jids.every((jid) => ledger.of("returner", jid).length));
    });

    test("what it missed while down comes once and in order, across a kill and a restart in place", async () => {
      const jids: string[] = [];
      {
        using _ = ledger.be("down");
        jids.push(await echo(master));
        await untilWarned(master, "a returner failed", 3);
        await killHard(master);
        await untilPeers(await master.start(), 1);
        const salt = await master.stock(release, "salt", ["-t", "60", "--out=json", "web1", "test.ping"]);
        expect(printedJson(salt)).toEqual({ web1: true });
        jids.push(await echo(master));
        await fire(master, ["site/kept"]);
        await untilEach(master, ({ failure }) => failure === "ConnectionRefusedError: the ledger is down");
        await master.restartInPlace();
      }
      await ledger.untilTagged(...jids.flatMap(tagsOf), "site/kept");
      expect(ledger.tags.filter((tag) => jids.some((jid) => tag.includes(jid)))).toEqual(jids.flatMap(tagsOf));
      await until("the returns", () => ledger.of("returner", jids[1] ?? "").length);
      expect(jids.map((jid) => [ledger.of("save_load", jid).length, ledger.of("returner", jid).length])).toEqual([
        [1, 1],
        [1, 1],
      ]);
    });

    test("a missing table loses nothing", async () => {
      const jids: string[] = [];
      {
        using _ = ledger.be("tableless");
        const failures = await warningCount(master, "a returner failed");
        jids.push(await echo(master), await echo(master));
        await fire(master, ["site/first", "site/second"]);
        // Enough for each of the three lanes to have tried a later item.
        await untilWarned(master, "a returner failed", failures + 15);
      }
      const tags = [...jids.flatMap(tagsOf), "site/first", "site/second"];
      await ledger.untilTagged(...tags);
      await until("the returns", () => jids.every((jid) => ledger.of("returner", jid).length));
      expect(ledger.tags.filter((tag) => tags.includes(tag))).toHaveLength(tags.length);
      await untilEach(master, ({ refused, failure }) => refused === 0 && failure === null);
    });

    test("what it can never take is counted and passed over, even if it kills the worker", async () => {
      using writer = await EventWriter.connect(master);
      // Python takes no list for a key.
      writer.fire("site/unreadable", { odd: new Map([[[1], 2]]) });
      writer.fire("site/deadly");
      writer.fire("site/readable");
      const [bad, good] = [await echo(master, "indigestible"), await echo(master)];
      await ledger.untilTagged("site/readable", ...tagsOf(good));
      await until("the next return", () => ledger.of("returner", good).length);
      await untilWarned(master, "passed over what a returner could not take", 6);
      expect([ledger.of("returner", bad), ledger.tags.filter((tag) => tag.includes(bad))]).toEqual([[], []]);
    });
  });
}

await describeWithSalt("event_return's queue", ["3006.29"], () => {
  const start = async (ledger: Ledger, settings: Settings) => {
    const returner = { event_return: ["ledger"], event_return_whitelist: ["salt/job/*", "site/*"], ...ledger.settings };
    return brineMaster(withBridge("3006.29", { ...returner, ...settings })).start();
  };

  test("events wait until there are enough of them, of either kind, or until a stop", async () => {
    const ledger = new Ledger();
    const master = await start(ledger, { event_return_queue: 4, brine: { bridge_workers: 1 } });
    await startBelow(master, brineMinion("web1", master));
    const jid = await echo(master);
    await fire(master, ["site/1"]);
    const status = (await statusOf(master)) as unknown as Row;
    expect(status).toMatchObject({ bridge: { workers: [], waiting: {} } });
    await fire(master, ["site/2"]);
    await ledger.untilTagged(...tagsOf(jid), "site/1", "site/2");
    await fire(master, ["site/3"]);
    await untilEach(master, ({ events_waiting }) => events_waiting === 1);
    await master.stop();
    expect(ledger.tags).toContain("site/3");
  });

  test("they go after event_return_queue_max_seconds, and past a limit are dropped and counted", async () => {
    const ledger = new Ledger();
    const queue = { event_return_queue: 1000, event_return_queue_max_seconds: 0.1, brine: { memory: "16MiB" } };
    const master = await start(ledger, queue);
    await fire(master, ["site/alone"]);
    await ledger.untilTagged("site/alone");
    const tags = Array.from({ length: 50 }, (_, index) => `site/${index}`);
    {
      using _ = ledger.be("down");
      await fire(master, tags, { text: "x".repeat(10_000) });
    }
    const dropped = await warningCount(master, "dropped events for a returner");
    expect(dropped).toBeWithin(1, 50);
    await ledger.untilTagged(...tags.slice(0, -dropped));
    expect(ledger.tags).toEqual(["site/alone", ...tags.slice(0, -dropped)]);
  });
});

await describeWithSalt("pruning while a returner is down", ["3006.29"], () => {
  test("spares what it lacks, and takes that once it has been delivered", async () => {
    const ledger = new Ledger();
    const settings = { event_return: "ledger", keep_jobs_seconds: 1, ...ledger.settings };
    const master = await brineMaster(withBridge("3006.29", settings)).start();
    await startBelow(master, brineMinion("web1", master));
    // A job is kept for as long as it may be delivered, so the later one is due for pruning first.
    const publishFor = (seconds: number) => publish(master, "web1", "test.ping", [], seconds);
    const untilPruned = (jid: string) => until(`${jid} to go`, async () => !(await storedReturns(master, jid)));
    const delivered = await publishFor(6);
    await ledger.untilTagged(`salt/job/${delivered}/new`);
    const lacked: string[] = [];
    {
      using _ = ledger.be("down");
      lacked.push(await publishFor(1), await publishFor(1));
      await untilPruned(delivered);
      for (const jid of lacked) expect(await storedReturns(master, jid)).toBeDefined();
      await killHard(master);
      await master.start();
    }
    await ledger.untilTagged(...lacked.map((jid) => `salt/job/${jid}/new`));
    for (const jid of lacked) await untilPruned(jid);
    expect(await warningCount(master, "pruned jobs and returns")).toBe(0);
  });
});

await describeWithSalt("ext_job_cache", ["3006.29", "3007.16"], () => {
  test("the master saves each job there, and a stock minion its return, whoever began it", async () => {
    const ledger = new Ledger();
    const access = { sharedsecret: "secret", external_auth: { sharedsecret: { fred: ["test.*"] } } };
    const master = brineMaster(withBridge("3007.16", { ext_job_cache: "ledger", ...access, ...ledger.settings }));
    const minion = new MinionHost({ software: "3006.29", id: "web1", master, settings: ledger.settings });
    await master.start();
    await untilAnswering(master, [await minion.start()]);

    await echo(master, "brine");
    const asFred = ["-a", "sharedsecret", "--username", "fred", "--password", "secret", "-t", "60"];
    succeeded(await master.stock("3007.16", "salt", [...asFred, "web1", "test.echo", "salt"]));
    const echoes = (name: string) => ledger.calls(name).filter(({ fun }) => fun === "test.echo");
    await until("both jobs and returns", () => echoes("returner").length + echoes("save_load").length >= 4);
    expect(echoes("save_load").map(({ arg, ret }) => `${arg} ${ret}`)).toEqual(["brine ledger", "salt ledger"]);
    expect(echoes("returner").map((row) => row.return)).toContainAllValues(["brine", "salt"]);
  });
});
