import { beforeAll, expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { printedJson } from "../support/command.ts";
import type { EventReader } from "../support/event-reader.ts";
import { byId, listTarget, returnsInCache, returnsOnBus, startJob } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Software, TRANSPORTS, type Transport } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix, startAll, stockMinions } from "./fleet.ts";

type Tree = [top: Software, relay: Software, transport: Transport];

const TREES = matrix<Tree>({
  full: TRANSPORTS.flatMap((transport): Tree[] => [
    ...RELEASES.map((release): Tree => [release, "brine", transport]),
    ["brine", "brine", transport],
    ...RELEASES.map((release): Tree => ["brine", release, transport]),
  ]),
  covering: [
    ["3008.4", "brine", "zeromq"],
    ["3006.29", "brine", "tcp"],
    ["brine", "brine", "tcp"],
    ["brine", "3007.16", "zeromq"],
  ],
});

const LONG_COMMAND = "sleep 30; echo rested";
const FAILING_COMMAND = 'echo "$REASON"; exit 3';

const STATE_FILES = {
  "top.sls": "base:\n  'minion-*':\n    - motd\n",
  "motd/init.sls": `
motd:
  file.managed:
    - name: {{ opts.root_dir }}/motd
    - source: salt://motd/motd.jinja
    - template: jinja
    - mode: "0640"
`,
  "motd/motd.jinja": "{{ grains.id }} runs {{ grains.saltversion }}\n",
};

for (const [topSoftware, relaySoftware, transport] of TREES) {
  await describeWithSalt(`${topSoftware} top, ${relaySoftware} relay, over ${transport}`, RELEASES, () => {
    let top: MasterHost;
    let minions: MinionHost[];
    let bus: EventReader;
    let longJid: string;

    beforeAll(async () => {
      top = await new MasterHost({ id: "top", software: topSoftware, transport, settings: TOP_SETTINGS }).start();
      const relay = new RelayHost({ software: relaySoftware, master: top });
      writeFiles(relay.fileRoot, STATE_FILES);
      await relay.start();
      minions = stockMinions(relay);
      await startAll(minions);
      bus = await top.events();
      // Started first and judged last, so that the other tests use the wait.
      longJid = await startJob(top, ["minion-*", "cmd.run", LONG_COMMAND]);
    });

    test("test.ping prints every minion", async () => {
      const outcome = await top.exec(["--out=json", "minion-*", "test.ping"]);
      expect(printedJson(outcome)).toEqual(byId(minions, () => true));
      expect(outcome.code).toBe(0);
    });

    test("a list target reaches only those listed", async () => {
      const listed = minions.slice(-2);
      const outcome = await top.exec(["--out=json", ...listTarget(listed), "test.version"]);
      expect(printedJson(outcome)).toEqual(byId(listed, (minion) => minion.software));
    });

    test("a failing cmd.run keeps its retcode and every field", async () => {
      const jid = await startJob(top, ["minion-*", "cmd.run", FAILING_COMMAND, "env={REASON: défaut}"]);
      expect(await returnsOnBus(bus, jid, minions)).toMatchObject(
        byId(minions, ({ id }) => ({
          id,
          jid,
          fun: "cmd.run",
          fun_args: [FAILING_COMMAND, { env: { REASON: "défaut" } }],
          return: "défaut",
          retcode: 3,
          success: false,
        })),
      );
    });

    test("a failing cmd.run fails the command", async () => {
      const outcome = await top.exec(["--out=json", "minion-*", "cmd.run", "echo broken; exit 3"]);
      expect(printedJson(outcome)).toEqual(byId(minions, () => "broken"));
      expect(outcome.code).toBe(1);
    });

    test("state.apply is served from the relay's file_roots", async () => {
      const returns = await returnsOnBus(bus, await startJob(top, ["minion-*", "state.apply"]), minions);
      for (const { id, root, software } of minions) {
        const path = join(root, "motd");
        expect(returns[id]).toMatchObject({
          return: { [`file_|-motd_|-${path}_|-managed`]: { result: true, changes: { diff: "New file" } } },
          retcode: 0,
          success: true,
          out: "highstate",
        });
        expect(readFileSync(path, "utf8")).toBe(`${id} runs ${software}\n`);
        expect(statSync(path).mode & 0o777).toBe(0o640);
      }
    });

    test("a 30 s job reaches the top's bus and job cache", async () => {
      expect(await returnsOnBus(bus, longJid, minions)).toMatchObject(
        byId(minions, () => ({ fun_args: [LONG_COMMAND], return: "rested", retcode: 0, success: true })),
      );
      expect(await returnsInCache(top, longJid, minions)).toEqual(byId(minions, () => "rested"));
    });

    test("no return reached the top's bus twice", () => {
      const tags = bus.tagged(/^salt\/job\/\w+\/ret\//).map((event) => event.tag);
      expect(tags).not.toBeEmpty();
      expect(tags).toEqual([...new Set(tags)]);
    });
  });
}
