import { expect, test } from "bun:test";
import { chmodSync, chownSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion, brineRelay, startBelow } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { call } from "../support/control.ts";
import { BRINE } from "../support/host.ts";
import { logged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { canBecomeNobody, NEEDS_ROOT, NOBODY_UID } from "../support/nobody.ts";
import { describeDaemons } from "../support/suite.ts";

const asNobody = (...argv: string[]): boolean =>
  Bun.spawnSync(["setpriv", `--reuid=${NOBODY_UID}`, `--regid=${NOBODY_UID}`, "--clear-groups", ...argv]).success;
const nobodyCanRunBrine =
  canBecomeNobody && Bun.which("setpriv") !== null && BRINE.every((path) => asNobody("test", "-r", path));

function reachable<Host extends MasterHost>(host: Host): Host {
  chmodSync(host.root, 0o755);
  return host;
}

const uidOf = ({ pid }: MasterHost): number => statSync(`/proc/${pid}`).uid;
const ownersIn = (folder: string): Set<number> =>
  new Set(readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => statSync(join(folder, name)).uid));

describeDaemons(`root starts a master whose user is another ${NEEDS_ROOT}`, () => {
  test.skipIf(!nobodyCanRunBrine)("it becomes that user, and root's commands still work", async () => {
    const master = reachable(brineMaster({ user: "nobody" }));
    expect(succeeded(await master.brine("check")).stdout).toContain("would become nobody");
    await master.start();
    await startBelow(master, brineMinion("web", master));
    await master.restartInPlace();
    expect(uidOf(master)).toBe(NOBODY_UID);
    expect(await call(master, ["web"], "test.ping")).toEqual({ web: true });
    expect(logged(master).filter(({ setting }) => setting === "user")).toEqual([]);
    await master.stop();
    for (const folder of [master.pkiDir, master.cacheDir]) expect(ownersIn(folder)).toEqual(new Set([NOBODY_UID]));
  });

  test.skipIf(!nobodyCanRunBrine)("it sets no SHELL where there was none, since the user's may be nologin", () => {
    const { configDir } = reachable(brineMaster({ user: "nobody" }));
    const script = `console.log(Object.keys(require("../config/load.ts").loadMaster("${configDir}").account.env).join())`;
    const options = { cwd: join(import.meta.dir, "../../src/cli"), env: { BRINE_FIND_SALT: "0" } };
    expect(Bun.spawnSync([process.execPath, "-e", script], options).stdout.toString()).toBe("HOME,USER,LOGNAME\n");
  });

  test.skipIf(!nobodyCanRunBrine)("so does a syndic", async () => {
    const top = await brineMaster({ order_masters: true }).start();
    const relay = reachable(brineRelay("relay", top, { user: "nobody" }));
    expect(Bun.spawnSync(["chown", "-R", "nobody", relay.configDir]).success).toBe(true);
    expect(uidOf(await relay.start())).toBe(NOBODY_UID);
  });

  test.skipIf(!nobodyCanRunBrine)("one whose store is root's stays root, and says so", async () => {
    const master = await reachable(brineMaster()).start();
    await master.stop();
    master.configure("master", { user: "nobody" });
    for (const path of [master.pkiDir, join(master.pkiDir, "master.pem"), master.cacheDir]) {
      chownSync(path, NOBODY_UID, -1);
    }
    await master.start();
    expect(uidOf(master)).toBe(0);
    const why = `run as root, not as nobody, since nobody lacks access to ${master.cacheDir}/brine`;
    expect(logged(master).find(({ setting }) => setting === "user")?.why).toContain(why);
  });

  test.skipIf(!canBecomeNobody)("one that must stay root makes no key", async () => {
    const { code, stderr } = await brineMaster({ user: "nobody" }).brine("master");
    expect([code, stderr]).toEqual([1, expect.stringContaining("Salt could not read a key made by root")]);
  });
});
