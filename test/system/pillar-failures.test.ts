/** What a real worker makes of a source that fails, and what it logs. */
import { beforeAll, expect, test } from "bun:test";
import { globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PillarClient } from "../../bench/swarm/pillar-client.ts";
import { matrix } from "../interop/fleet.ts";
import { withBridge } from "../support/bridge.ts";
import { gitAndGpgEnv, installPygit2 } from "../support/extras.ts";
import { Repository } from "../support/git.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost } from "../support/master-host.ts";
import { LOOPBACK } from "../support/ports.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const TOP = "{{ saltenv }}:\n  '*': [a]\n";
const FAILED = { _errors: [expect.stringContaining("Failed to load ext_pillar git")] };
const MISTAKES = {
  syntax: "password: hunter2\n{% if %}",
  missing: "password: hunter2\nbroken: {{ absent.name }}",
};

type Case = [Release, provider: string];
const CASES = matrix<Case>({
  full: RELEASES.flatMap((release) => ["gitpython", "pygit2"].map((provider): Case => [release, provider])),
  covering: [
    ["3008.4", "gitpython"],
    ["3008.4", "pygit2"],
  ],
});

for (const [release, provider] of CASES) {
  await describeWithSalt(`pillar that fails on Salt ${release} with ${provider}`, [release], () => {
    const remote = join(scratchFolder(), "remote");
    let master: MasterHost;
    let repository: Repository;
    const signIn = (id: string) =>
      PillarClient.signIn({ address: { host: LOOPBACK, port: master.retPort }, transport: master.transport }, id);
    const ask = async (pillarenv: string) => (await signIn("web")).ask({ pillarenv });

    beforeAll(async () => {
      repository = await Repository.with({ "pillar/top.sls": TOP, "pillar/a.sls": "git: 1" });
      const settings = withBridge(release, {
        ext_pillar: [{ git: [`__env__ file://${remote}`] }],
        git_pillar_provider: provider,
        git_pillar_root: "pillar",
        git_pillar_update_interval: 3600,
        pillar_safe_render_error: false,
        brine: { bridge_workers: 1 },
      });
      const env = provider === "pygit2" ? { PYTHONPATH: await installPygit2(release) } : await gitAndGpgEnv();
      master = new MasterHost({ software: "brine", settings, env });
      await master.start();
    });

    test("a git_pillar remote is an error until it has been reached", async () => {
      const unreached = await ask("base");
      await repository.git("clone", "--bare", repository.folder, remote);
      expect(unreached).toEqual(FAILED);
      expect(await ask("base")).toEqual({ git: 1 });
    });

    test("a branch that is absent, or has no root folder, is none", async () => {
      await repository.commit({ other: "" }, ["pillar/top.sls", "pillar/a.sls"]);
      await repository.git("push", remote, "HEAD:refs/heads/rootless");
      expect([await ask("absent"), await ask("rootless")]).toEqual([{}, {}]);
    });

    test("a branch that cannot be checked out is an error", async () => {
      await repository.git("push", remote, "HEAD:refs/heads/absent");
      const copies = globSync(join(master.cacheDir, "git_pillar/*/absent/.git"));
      expect(copies).toHaveLength(1);
      // As a git that was killed leaves it.
      for (const copy of copies) writeFileSync(join(copy, "index.lock"), "");
      expect(await ask("absent")).toEqual(FAILED);
    });

    test("the log has the mistake, and not the lines around it", async () => {
      for (const [name, text] of Object.entries(MISTAKES)) {
        writeFiles(master.pillarRoot, { "top.sls": `base: {'*': [${name}]}`, [`${name}.sls`]: text });
        expect(String((await ask("base"))._errors)).toContain("hunter2");
        await until("Salt's line", () => master.log().includes(`Pillar render error: Rendering SLS '${name}'`));
      }
      await untilLogged(master, "a pillar has errors");
      expect(master.log()).toContain("'absent' is undefined");
      expect(master.log()).not.toContain("hunter2");
    });
  });
}
