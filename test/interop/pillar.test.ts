import { beforeAll, expect, test } from "bun:test";
import { brineMaster } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call } from "../support/control.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix } from "./fleet.ts";

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3008.4"] })) {
  await describeWithSalt(`a stock ${release} minion's pillar`, [release], () => {
    const master = brineMaster();
    const settings = { grains: { role: "web" }, pillar_mask_output: false };
    const minion = new MinionHost({ id: "web1", master, software: release, settings });
    const run = async (...args: string[]) =>
      printedJson(await master.exec(["web1", ...args, "--out=json", "-t", "120"])).web1;
    const unmasked = release === "3008.4" ? ["unmask=True"] : [];
    const setApp = (text: string) => writeFiles(master.pillarRoot, { "app.sls": text });

    beforeAll(async () => {
      writeFiles(master.pillarRoot, { "top.sls": "base:\n  'G@role:web':\n    - app\n" });
      writeFiles(master.fileRoot, { "show.sls": "{{ pillar.app.name }}: test.succeed_without_changes" });
      setApp("app: {name: {{ grains.id }}-1, ports: [80, 443], tls: on}");
      await master.start();
      await minion.start();
    });

    test("it has it from the start, and targets go by it", async () => {
      expect(await run("pillar.items", ...unmasked)).toEqual({ app: { name: "web1-1", ports: [80, 443], tls: true } });
      expect(printedJson(await master.exec(["-I", "app:name:web1-1", "test.ping", "--out=json", "-t", "120"]))).toEqual(
        { web1: true },
      );
    });

    test("a refresh brings an edit", async () => {
      setApp("app: {name: {{ grains.id }}-2}");
      await run("saltutil.refresh_pillar");
      await until("the new value", async () => (await run("pillar.get", "app:name", ...unmasked)) === "web1-2");
    });

    test("states render with it, and with an override", async () => {
      expect(await run("state.show_sls", "show")).toHaveProperty("web1-2");
      expect(await run("state.show_sls", "show", "pillar={app: {name: given}}")).toHaveProperty("given");
    });

    test("it applies no state while its pillar has errors", async () => {
      setApp("app: {{ unclosed");
      const answer = JSON.stringify(await call(master, ["web1"], "state.apply", ["show"]));
      expect(answer).toContain("Pillar failed to render");
    });
  });
}
