// A Python environment cannot be moved once built. So each install builds in a folder of its own, and a symbolic link
// publishes it at the very end: an interrupted install is never seen, and of two concurrent ones the first link wins.
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { run, succeeded } from "./command.ts";
import { createPythonEnvironment } from "./python.ts";
import type { Release } from "./releases.ts";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine");
const INSTALL_TIMEOUT_MS = 900_000;
const ABANDONED_AFTER_MS = 2 * 3_600_000;

const PYTHONS: Record<Release, string[]> = {
  "3006.29": ["3.11", "3.10"],
  "3007.16": ["3.11", "3.10"],
  // On older Pythons this release's syndic hangs at start.
  "3008.4": ["3.14"],
};

const installs = new Map<Release, Promise<void>>();

const environmentOf = (release: Release): string => join(CACHE, `salt-${release}`);

/** The path of `salt`, `salt-master`, `python` and so on, in a release that `installSalt` has installed. */
export function stockProgram(release: Release, name: string): string {
  return join(environmentOf(release), "bin", name);
}

/** Installs a release from PyPI unless it is cached. Rejects with the reason if it cannot be installed. */
export function installSalt(release: Release): Promise<void> {
  const install = installs.get(release) ?? installIfMissing(release);
  installs.set(release, install);
  return install;
}

async function installIfMissing(release: Release): Promise<void> {
  if (existsSync(stockProgram(release, "python"))) return;
  const link = environmentOf(release);
  mkdirSync(CACHE, { recursive: true });
  // A link that is still here leads to an environment whose Python has been removed.
  rmSync(link, { force: true });
  removeAbandonedBuilds(link);

  console.error(`Installing Salt ${release} into ${link}`);
  const build = `${link}-${crypto.randomUUID().slice(0, 8)}`;
  try {
    await buildEnvironment(build, release);
    symlinkSync(basename(build), link);
  } catch (error) {
    rmSync(build, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
}

async function buildEnvironment(folder: string, release: Release): Promise<void> {
  await createPythonEnvironment(folder, PYTHONS[release]);
  const pip = [join(folder, "bin", "python"), "-m", "pip", "install", "--quiet", `salt==${release}`];
  succeeded(await run(pip, { timeoutMs: INSTALL_TIMEOUT_MS }));
  succeeded(await run([join(folder, "bin", "salt-master"), "--version"]));
}

function removeAbandonedBuilds(link: string): void {
  for (const name of readdirSync(CACHE)) {
    if (!name.startsWith(`${basename(link)}-`)) continue;
    const build = join(CACHE, name);
    const changedMs = lstatSync(build, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changedMs > ABANDONED_AFTER_MS) rmSync(build, { recursive: true, force: true });
  }
}
