import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import type { MasterSettings } from "../../src/config/settings.ts";
import { StockFiles } from "../../src/control/batches/stock-files.ts";
import { cleanJobCache } from "../../src/control/salt/job-cache-cleaner.ts";
import { jobFolder } from "../../src/control/salt/job-folder.ts";
import { JobRecords } from "../../src/control/salt/job-records.ts";
import { openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { ManualClock } from "../flow/manual-clock.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { until } from "../support/until.ts";

const SALTS = { jid: "1", ".load.p": "Salt's load", "master/return.p": "Salt's return" };
const LOAD = Buffer.from("Brine's load");

function cache() {
  const clock = new ManualClock();
  const log = new RecordedLog();
  const access = { unixUsers: [], modules: new Map() };
  const given = { cachedir: scratchFolder(), hash_type: "sha256", keep_jobs_seconds: 3600, loop_interval: 60, access };
  const settings = given as unknown as MasterSettings;
  const folderOf = (jid: string): string => jobFolder(settings, jid);
  /** File modes would not stop root. */
  const barred = new Set<string>();
  const unlessBarred =
    <Result>(act: (path: string) => Promise<Result>) =>
    (path: string) =>
      barred.has(path) ? Promise.reject(new Error("EACCES")) : act(path);
  const files = { ...system.files, remove: unlessBarred(system.files.remove), list: unlessBarred(system.files.list) };
  const start = () => openContext({ ...system, clock, files }, log, { memory: 1e6, stall_seconds: 4 });

  function leave(jid: string, hoursOld: Record<string, number>): void {
    for (const [name, hours] of Object.entries(hoursOld)) {
      writeFiles(folderOf(jid), { [name]: jid });
      const time = new Date(clock.now() - hours * 3_600_000);
      utimesSync(join(folderOf(jid), name), time, time);
    }
  }

  /** Resolves when a round has ended, as the start of the next one shows. */
  async function clean(...known: string[]): Promise<void> {
    const context = start();
    let rounds = 0;
    cleanJobCache(context, settings, async function* () {
      rounds++;
      yield* known.map((jid) => ({ jid }));
    });
    clock.pass(150_000);
    await until("a second round", () => rounds > 1, 4000);
    await context.life.end();
  }
  const kept = (...jids: string[]): string[] => jids.filter((jid) => existsSync(folderOf(jid)));
  const loadOf = (jid: string): string => readFileSync(join(folderOf(jid), ".load.p"), "utf8");
  return {
    settings,
    log,
    barred,
    folderOf,
    start,
    leave,
    clean,
    kept,
    loadOf,
    batches: new StockFiles(files, settings),
  };
}

test("a job or batch under the jid of one of Salt's leaves that folder as it is", async () => {
  const { settings, folderOf, start, kept, loadOf, batches } = cache();
  writeFiles(folderOf("1"), SALTS);
  const context = start();
  const records = new JobRecords(context, settings);
  for (const jid of ["1", "2"]) await records.write(jid, LOAD, ["web"]);
  expect([loadOf("1"), loadOf("2")]).toEqual(["Salt's load", "Brine's load"]);
  await context.life.end();
  for (const jid of ["1", "3"]) await batches.writeState(jid, LOAD);
  expect(kept("1", "2", "3")).toEqual(["1", "3"]);
  for (const jid of ["1", "3"]) await batches.remove(jid);
  expect(kept("1", "3")).toEqual(["1"]);
  expect(readdirSync(folderOf("1")).sort()).toEqual([".load.p", "jid", "master"]);
});

test("a record that a crash left is written again by a repeat, and then removed", async () => {
  const { settings, start, kept, loadOf } = cache();
  await new JobRecords(start(), settings).write("1", Buffer.from("the first slice"), ["web"]);
  const context = start();
  await new JobRecords(context, settings).write("1", LOAD, ["db"]);
  expect(loadOf("1")).toBe("Brine's load");
  await context.life.end();
  expect(kept("1")).toEqual([]);
});

test("the folder that the salt command makes for a batch is taken over, and lasts as long as the batch", async () => {
  const { settings, start, leave, kept, loadOf, batches } = cache();
  leave("1", { ".batch.p": 0 });
  const context = start();
  await new JobRecords(context, settings).write("1", LOAD, ["web"]);
  await context.life.end();
  expect(loadOf("1")).toBe("Brine's load");
  await batches.remove("1");
  expect(kept("1")).toEqual([]);
});

test("an old batch's folder is spared only while its state is recent or the batch is known", async () => {
  const { leave, clean, kept } = cache();
  for (const jid of ["stale", "known"]) leave(jid, { jid: 2, ".batch.p": 2 });
  leave("recent", { jid: 2, ".batch.p": 0 });
  await clean("known");
  expect(kept("stale", "known", "recent")).toEqual(["known", "recent"]);
});

test("folders that cannot be listed or removed do not hold up the cleaning of others", async () => {
  const { log, barred, folderOf, leave, clean, kept } = cache();
  const jids = [..."12345678"];
  for (const jid of jids) leave(jid, { jid: 2 });
  barred.add(folderOf("1")).add(dirname(folderOf("2")));
  await clean();
  expect(kept(...jids)).toEqual(["1", "2"]);
  expect(new Set(log.messages)).toEqual(new Set(["could not clean a folder of Salt's job cache"]));
});

test("a record that cannot be removed does not hold up the later ones", async () => {
  const { settings, log, barred, folderOf, start, kept } = cache();
  const context = start();
  const records = new JobRecords(context, settings);
  for (const jid of ["1", "2"]) await records.write(jid, LOAD, []);
  barred.add(folderOf("1"));
  await context.life.end();
  expect([kept("1", "2"), log.messages]).toEqual([["1"], ["could not remove a job record"]]);
});
