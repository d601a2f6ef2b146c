// Salt's other file backends, through the bridge. Stock's own file server is the oracle.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, cpSync, readdirSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SealedClient } from "../../bench/swarm/sealed-client.ts";
import { UPDATE_FAILED } from "../../src/content/files/bridged/updates.ts";
import { SERVED_OLD } from "../../src/content/files/patience.ts";
import { type BridgeStatus, withBridge } from "../support/bridge.ts";
import { succeeded } from "../support/command.ts";
import { untilStatus, untilWarned } from "../support/control.ts";
import { gitAndGpgEnv, installPygit2 } from "../support/extras.ts";
import { Repository } from "../support/git.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost } from "../support/master-host.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { Reference } from "../wire/reference.ts";
import { matrix } from "./fleet.ts";

type Case = [release: Release, provider: string];
const CASES = matrix<Case>({
  full: [...RELEASES.map((release): Case => [release, "gitpython"]), ["3008.4", "gitcli"], ["3008.4", "pygit2"]],
  covering: [["3006.29", "gitpython"]],
});

const REQUESTS = ["base", "feature/x", "absent"].flatMap((saltenv) => [
  ...["_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list"].flatMap((cmd) =>
    ["", "app/"].map((prefix) => ({ cmd, saltenv, prefix })),
  ),
  ...["app/run.sh", "app/link", "app/empty", "shadowed", "local", "mounted/extra", "absent"].map((path) => {
    return { cmd: "_file_hash", saltenv, path };
  }),
]);

const bridgeIn = (status: object): BridgeStatus => (status as { bridge: BridgeStatus }).bridge;

async function makeRepository(): Promise<Repository> {
  // With chunks of 1 KiB, one of these characters is cut in two.
  const repository = await Repository.with({ "app/run.sh": "run", "app/empty": "", wide: "€".repeat(400) });
  chmodSync(join(repository.folder, "app/run.sh"), 0o755);
  symlinkSync("run.sh", join(repository.folder, "app/link"));
  await repository.git("branch", "feature/x");
  await repository.commit({ shadowed: "git" });
  return repository;
}

for (const [release, gitfs_provider] of CASES) {
  await describeWithSalt(`gitfs and minionfs on Salt ${release} with ${gitfs_provider}`, [release], () => {
    let main: Repository;
    let often: Repository;
    let master: MasterHost;
    let minion: SealedClient;
    let env: Record<string, string>;
    const aside = join(scratchFolder(), "aside");
    let salt: Reference | undefined;
    const saltRun = async (fun: string) => succeeded(await master.stock(release, "salt-run", [fun], { env }));
    const inCache = (pattern: string): string[] => [
      ...new Bun.Glob(pattern).scanSync({ cwd: master.cacheDir, absolute: true, dot: true, onlyFiles: false }),
    ];

    beforeAll(async () => {
      [main, often, env] = await Promise.all([makeRepository(), Repository.with({ extra: "1" }), gitAndGpgEnv()]);
      if (gitfs_provider === "pygit2") env.PYTHONPATH = await installPygit2(release);
      const settings = withBridge(release, {
        fileserver_backend: ["roots", "minion", "git"],
        gitfs_provider,
        gitfs_remotes: [main.url, { [often.url]: [{ mountpoint: "salt://mounted" }] }],
        gitfs_update_interval: 3600,
        minionfs_mountpoint: "salt://pushed",
        file_recv: true,
        file_buffer_size: 1024,
      });
      master = new MasterHost({ software: "brine", settings, env });
      writeFiles(master.fileRoot, { shadowed: "roots", local: "local" });
      symlinkSync("local", join(master.fileRoot, "local-link"));
    });
    afterAll(() => salt?.stop());

    test("a list waits until every remote has been fetched", async () => {
      renameSync(main.folder, aside);
      await master.start();
      minion = await SealedClient.signIn(master, "web1");
      const list = minion.ask("_file_list");
      expect((await untilLogged(master, UPDATE_FAILED)).cause).toContain(`${main.url} has not been fetched yet`);
      expect(await minion.download("local")).toBe("local");
      renameSync(aside, main.folder);
      expect(await list).toContain("app/run.sh");
    });

    test("lists and hashes are stock's, merged in the order of fileserver_backend", async () => {
      const script = join(import.meta.dir, "../content/files/stock-reference.py");
      const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
      salt = new Reference(["env", ...variables, stockProgram(release, "python"), script]);
      for (const { cmd, ...load } of REQUESTS) {
        const ours = await minion.ask(cmd, load);
        expect([cmd, load, ours]).toEqual([cmd, load, await salt.call(join(master.configDir, "master"), cmd, load)]);
      }
      expect(await minion.ask("_file_envs")).toContainValues(["base", "feature/x"]);
      expect(await minion.ask("_file_find", { path: "app/run.sh" })).toMatchObject({ back: "gitfs", stat: [0o100755] });
      const texts = await Promise.all(["shadowed", "app/empty", "wide"].map((path) => minion.download(path)));
      expect(texts).toEqual(["roots", "", "€".repeat(400)]);
    });

    test("a pushed file is in minionfs at once", async () => {
      expect(await minion.ask("_file_recv", { path: ["etc", "motd"], loc: 0, data: "hello" })).toBe(true);
      expect(await minion.ask("_file_list", { prefix: "pushed" })).toEqual(["pushed/web1/etc/motd"]);
      expect(await minion.download("pushed/web1/etc/motd")).toBe("hello");
    });

    test("what fileserver.update brings is seen at once, under salt-run and brine run", async () => {
      await main.commit({ "app/run.sh": "edited", "app/new": "" }, ["app/empty"]);
      await saltRun("fileserver.update");
      expect(await minion.ask("_file_list", { prefix: "app" })).toEqual(["app/link", "app/new", "app/run.sh"]);
      expect(await minion.download("app/run.sh")).toBe("edited");
      await main.commit({ "app/run.sh": "edited again" });
      succeeded(await master.runner(["fileserver.update"]));
      expect(await minion.download("app/run.sh")).toBe("edited again");
    });

    test("a damaged or cleared cache empties no list", async () => {
      const before = await minion.ask("_file_list");
      const backups = inCache("gitfs/**/objects").map((objects) => ({ objects, copy: scratchFolder() }));
      for (const { objects, copy } of backups) {
        cpSync(objects, copy, { recursive: true });
        for (const name of readdirSync(objects)) rmSync(join(objects, name), { recursive: true });
      }
      // A worker that has the repository open may still read it, so new ones are asked. A fetch would mend it.
      renameSync(main.folder, aside);
      await master.restartInPlace();
      const waiting = minion.ask("_file_list");
      await untilStatus(master, "a failed task", (status) => bridgeIn(status).tasks_failed > 1);
      renameSync(aside, main.folder);
      for (const { objects, copy } of backups) cpSync(copy, objects, { recursive: true, force: false });
      expect(await waiting).toEqual(before);

      await saltRun("fileserver.clear_cache");
      expect(await minion.ask("_file_list")).toEqual(before);
      await untilWarned(master, SERVED_OLD);
      await main.commit({ healed: "healed" });
      await saltRun("fileserver.update");
      expect(await minion.download("healed")).toBe("healed");
    });

    test("a remote is fetched at its own interval, past stale locks, and each update has its event", async () => {
      await master.stop();
      const locks = [
        ...inCache("gitfs/work/*/_").map((folder) => join(folder, "update.lk")),
        ...inCache("gitfs/**/refs/remotes/origin").map((folder) => join(folder, "master.lock")),
      ].filter((path) => !path.includes("/logs/"));
      expect(locks).toHaveLength(4);
      for (const lock of locks) {
        writeFileSync(lock, "");
        utimesSync(lock, 1, 1);
      }
      const remote = { [often.url]: [{ mountpoint: "salt://mounted" }, { update_interval: 1 }] };
      master.configure("master", {
        gitfs_remotes: [main.url, remote],
        fileserver_events: true,
        roots_update_interval: 1,
      });
      await master.start();
      using bus = await master.events();
      await until("two updates", () => bus.tagged("salt/fileserver/gitfs/update")[1]);
      await main.commit({ unseen: "" });
      await often.commit({ extra: "2" });
      await until("the next update", async () => (await minion.download("mounted/extra")) === "2");
      expect(await minion.download("unseen")).toBeUndefined();
      await until("an event for roots", () => bus.tagged("salt/fileserver/roots/update")[0]);
    });

    test("a remote with no commit has no files, and is no failure", async () => {
      await master.stop();
      const empty = await Repository.empty();
      master.configure("master", { gitfs_remotes: [empty.url, main.url] });
      await master.start();
      minion = await SealedClient.signIn(master, "web1");
      expect(await minion.ask("_file_list")).toContain("app/run.sh");
      await master.stop();
      master.configure("master", { gitfs_remotes: [empty.url], gitfs_update_interval: 1 });
      await master.start();
      minion = await SealedClient.signIn(master, "web1");
      expect(await minion.ask("_file_list")).toContain("local");
      await empty.commit({ first: "commit" });
      await until("the first commit", async () => (await minion.download("first")) === "commit");
    });
  });
}
