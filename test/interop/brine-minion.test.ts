import { beforeAll, expect, test } from "bun:test";
import { printedJson } from "../support/command.ts";
import { returnsOnBus, startJob } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RELEASES, TRANSPORTS } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";

for (const release of RELEASES) {
  for (const transport of TRANSPORTS) {
    await describeWithSalt(`a Brine minion under a ${release} master, over ${transport}`, [release], () => {
      let master: MasterHost;
      let minion: MinionHost;

      const call = async (...args: string[]) => printedJson(await master.exec(["--out=json", "small", ...args])).small;

      beforeAll(async () => {
        master = await new MasterHost({ software: release, transport }).start();
        minion = await new MinionHost({
          id: "small",
          software: "brine",
          master,
          firstRun: transport === "tcp",
          settings: { grains: { rack: 12 } },
        }).start();
      });

      test("test.ping", async () => {
        expect(await call("test.ping")).toBe(true);
      });

      test("test.echo", async () => {
        expect(await call("test.echo", "grüße 世界")).toBe("grüße 世界");
      });

      test("a failing cmd.run", async () => {
        using bus = await master.events();
        const command = "echo broken; exit 3";
        const jid = await startJob(master, ["small", "cmd.run", command]);
        expect((await returnsOnBus(bus, jid, [minion])).small).toMatchObject({
          id: "small",
          jid,
          fun: "cmd.run",
          fun_args: [command],
          return: "broken",
          retcode: 3,
          success: false,
        });
      });

      test("its master knows its grains", async () => {
        const { stdout } = await master.runner(["--out=json", "cache.grains", "tgt=small"]);
        expect(JSON.parse(stdout).small).toMatchObject({ rack: 12 });
      });

      test("grains.items", async () => {
        const kernel = process.platform === "darwin" ? "Darwin" : "Linux";
        expect(await call("grains.items")).toMatchObject({ id: "small", kernel, rack: 12 });
      });
    });
  }
}
