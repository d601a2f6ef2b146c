import { expect, test } from "bun:test";
import { loadMaster, loadMasterForTools, loadSyndic } from "../../src/config/load.ts";
import { folderWith, mistakesIn } from "./folder.ts";

const PILLAR = "pillar_roots: {base: [$DIR/pillar]}\n";
const ignoredWith = (line: string) =>
  loadMaster(folderWith({ master: PILLAR + line })).ignored.map(({ setting, why }) => `${setting}: ${why}`);

test.each([
  ["transport_opts: {tcp: {ret_port: 4606}}", "nothing listens"],
  ["ext_processes: [site.Watcher]", "not started"],
  ["cache: redis", "stale data"],
  ["pillar.cache_driver: redis", "stale data"],
  ["decrypt_pillar: [secrets]", "needs Salt"],
  ["schedule: {__mine_interval: {function: mine.update, minutes: 60}}", "are not run"],
  ["pillar_cache: 'True'", "expected True or False"],
  ["reactor_worker_threads: 0", "expected a whole number"],
  ["signing_key_pass: sdb://gone/key", "a profile that has a driver"],
  ["file_recv_max_size: 1G", "expected a number"],
])("a master starts with %s, and says why it has no effect", (line, why) => {
  expect(ignoredWith(line)).toEqual([expect.stringMatching(`^${line.split(":")[0]}: .*${why}`)]);
});

test.each(["engines: False", "max_minions: False", "master_job_cache: False", "schedule: []", "file_recv: ''"])(
  "%s is off",
  (line) => expect(ignoredWith(line)).toEqual([]),
);

test.each(["decrypt_pillar: [secrets]", "pillarenv: [base]"])("%s stops a master that has pillar to give", (line) => {
  expect(mistakesIn(loadMaster, { master: PILLAR + line, "pillar/top.sls": "" })).toHaveLength(1);
});

test.each([
  "allow_minion_key_revoke: 'no'",
  "renderer_whitelist: {yaml: True}",
  "max_minions: many",
  "file_recv: True\nfile_recv_max_size: 1G",
])("the default does not stand in for a limit, as in %j, but commands still work", (master) => {
  expect(mistakesIn(loadMaster, { master })).toHaveLength(1);
  expect(mistakesIn(loadMasterForTools, { master })).toEqual([]);
});

test("a syndic's own id is not excused", () => {
  expect(mistakesIn(loadSyndic, { master: "syndic_master: top", minion: "id: [a]" })).toEqual([
    expect.stringContaining("minion:1: id: expected"),
  ]);
});
