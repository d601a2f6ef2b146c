import { beforeAll, expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { withBridge } from "../support/bridge.ts";
import { brineMaster, brineMinion, killHard, startBelow } from "../support/brine-hosts.ts";
import { run } from "../support/command.ts";
import { statusOf } from "../support/control.ts";
import { EventWriter } from "../support/event-writer.ts";
import { untilLogged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { descendantsOf, stillAlive } from "../support/process-table.ts";
import { RELEASES } from "../support/releases.ts";
import { scratchFolder } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix } from "./fleet.ts";

interface EngineStatus {
  name: string;
  pid: number | null;
  restarts: number;
  last_end: string | null;
}

const enginesOf = async (master: MasterHost): Promise<EngineStatus[]> =>
  ((await statusOf(master)) as unknown as { engines: EngineStatus[] }).engines;
const untilGone = (pids: number[]) => until(`${pids} to end`, async () => (await stillAlive(pids)).length === 0);

/** Nothing says when the engine has begun to listen, so it is asked until it answers. */
async function answerOf(master: MasterHost): Promise<Record<string, unknown>> {
  using bus = await master.events();
  using writer = await EventWriter.connect(master);
  return await until("the engine to answer", () => {
    writer.fire("ask");
    return bus.tagged("answer")[0]?.data;
  });
}

for (const release of matrix({ full: [...RELEASES], covering: [RELEASES[2]] })) {
  await describeWithSalt(`an engine on Salt ${release}`, [release], () => {
    const farewell = join(scratchFolder(), "farewell");
    const engines = [{ reactor: {} }, { mine: { engine_module: "pinger", answer: "answer", farewell } }];
    const master = brineMaster(withBridge(release, { engines, engines_dirs: [join(import.meta.dir, "site-modules")] }));

    beforeAll(async () => startBelow(await master.start(), brineMinion("web1", master)));

    test("it hears events, runs jobs and fires events", async () => {
      expect(await answerOf(master)).toMatchObject({ returns: { web1: true }, echo: "hi" });
      expect(await enginesOf(master)).toEqual([{ name: "mine", pid: expect.any(Number), restarts: 0, last_end: null }]);
    });

    test("when it dies its children go too, and it is started again", async () => {
      const family = await descendantsOf(master.pid);
      expect(family.length).toBeGreaterThan(1);
      process.kill(Number((await enginesOf(master))[0]?.pid), "SIGKILL");
      await untilGone(family);
      expect(await answerOf(master)).toMatchObject({ returns: { web1: true } });
      expect(await enginesOf(master)).toMatchObject([{ restarts: 1, last_end: "Salt's worker was killed by SIGKILL" }]);
    });

    test("a restart in place replaces it, and leaves no zombie", async () => {
      const family = await descendantsOf(master.pid);
      await master.restartInPlace();
      await answerOf(master);
      await untilGone(family);
      const { stdout } = await run(["ps", "--ppid", String(master.pid), "-o", "pid="]);
      expect(stdout.trim()).toBe(String((await enginesOf(master))[0]?.pid));
    });

    test("a stop lets it clean up", async () => {
      const family = await descendantsOf(master.pid);
      rmSync(farewell, { force: true });
      expect(await master.daemon.stop()).toBe(0);
      expect(existsSync(farewell)).toBe(true);
      await untilGone(family);
    });

    test("it does not outlive a daemon that is killed", async () => {
      await master.start();
      const family = await until("its child", async () => {
        const found = await descendantsOf(master.pid);
        return found.length > 1 && found;
      });
      await killHard(master);
      await untilGone(family);
    });

    test("one that Salt cannot load is named in the log", async () => {
      master.configure("master", { engines: ["absent"] });
      const { engine, cause } = await untilLogged(await master.start(), "an engine ended");
      expect([engine, cause]).toEqual(["absent", "LookupError: 'absent.start' is not available."]);
    });
  });
}
