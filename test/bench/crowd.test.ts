import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Caller } from "../../bench/caller.ts";
import { Crowd } from "../../bench/crowd/crowd.ts";
import { startTop } from "../../bench/hosts.ts";
import type { MasterHost } from "../support/master-host.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** A zombie has ended, whenever its new parent gets round to noticing. */
function isAlive(pid: number): boolean {
  try {
    return !readFileSync(`/proc/${pid}/stat`, "latin1").includes(") Z ");
  } catch {
    return false;
  }
}

describeDaemons("swarms in child processes", () => {
  let top: MasterHost;
  beforeAll(async () => {
    top = await startTop("brine", "zeromq");
  });
  afterAll(() => top.stop());

  test("a swarm too large for one process is shared out, and all of it answers", async () => {
    const crowd = new Crowd({ minionsPerProcess: 3, niceness: 1 });
    using caller = await Caller.connect(top);
    {
      await using _ = crowd;
      const ids = await crowd.add({ port: top.retPort, minions: 5 });
      expect(ids).toEqual(["swarm-0", "swarm-1", "swarm-2", "swarm-3", "swarm-4"]);
      expect(crowd.pids).toHaveLength(2);
      await caller.warmUp("swarm-*", 5);
      expect(await crowd.flood({ count: 7, bytes: 10 })).toBe(7);
      expect(await crowd.status()).toMatchObject({ subscribed: 5, eventsAcknowledged: 7 });
    }
    expect(crowd.pids.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
  });

  test("more minions than there are ports are refused before any starts", async () => {
    await using crowd = new Crowd();
    await expect(crowd.add({ port: top.retPort, minions: 40_000 })).rejects.toThrow("would need 80000 ports");
    expect(crowd.pids).toEqual([]);
  });

  test("the children end when their parent is killed", async () => {
    const script = `
      const { Crowd } = await import(${JSON.stringify(join(import.meta.dir, "../../bench/crowd/crowd.ts"))});
      const crowd = new Crowd();
      await crowd.add({ port: ${top.retPort}, minions: 1, prefix: "orphan" });
      process.send(crowd.pids[0]);`;
    const told = Promise.withResolvers<number>();
    const parent = Bun.spawn([process.execPath, "-e", script], { ipc: told.resolve });
    const pid = await told.promise;
    expect(isAlive(pid)).toBe(true);
    parent.kill("SIGKILL");
    await until("the child to end", () => !isAlive(pid));
  });
});
