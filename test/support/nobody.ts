/** Runs Brine's commands as the user `nobody`, who may be unable to read this repository or Bun itself. */
import { chmodSync, chownSync } from "node:fs";
import { join } from "node:path";
import { type Outcome, run, succeeded } from "./command.ts";
import { BRINE, type Host } from "./host.ts";
import { scratchFolder } from "./scratch.ts";

export const NOBODY_UID = Number(Bun.spawnSync(["id", "-u", "nobody"]).stdout.toString() || Number.NaN);

/** For the name of a test that is skipped without it. */
export const NEEDS_ROOT = "(needs root, to become the user nobody)";
export const canBecomeNobody = process.getuid?.() === 0 && NOBODY_UID > 0;

let prepared: Promise<string> | undefined;

async function makeHome(): Promise<string> {
  const home = scratchFolder();
  const [bun = "", main = ""] = BRINE;
  succeeded(await run([bun, "build", main, "--target=bun", `--outfile=${join(home, "brine.js")}`]));
  chownSync(home, NOBODY_UID, -1);
  return home;
}

export async function brineAsNobody(host: Host, verb: string, args: string[]): Promise<Outcome> {
  prepared ??= makeHome();
  const home = await prepared;
  chmodSync(host.root, 0o755);
  const script = `
    process.chdir(${JSON.stringify(home)});
    process.setgroups([]);
    process.setgid(${NOBODY_UID});
    process.setuid(${NOBODY_UID});
    process.argv = ${JSON.stringify(["bun", "brine", verb, "-c", host.configDir, ...args])};
    await import(${JSON.stringify(join(home, "brine.js"))});`;
  return run([process.execPath, "-e", script], { env: { HOME: home, XDG_CONFIG_HOME: home, USER: "nobody" } });
}
