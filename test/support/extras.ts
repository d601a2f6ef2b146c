/** What some sites need beside Salt. Each is cached in a folder of its own, so the Salt installs stay as they are. */
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { run, succeeded } from "./command.ts";
import type { Release } from "./releases.ts";
import { installSalt, stockProgram } from "./stock.ts";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "brine");
const INSTALL_TIMEOUT_MS = 600_000;

/** A link publishes the folder once it is whole. Of two installs at once, the first link wins. */
async function cached(name: string, command: (folder: string) => string[]): Promise<string> {
  const link = join(CACHE, name);
  if (existsSync(link)) return link;
  mkdirSync(CACHE, { recursive: true });
  const build = `${link}-${crypto.randomUUID().slice(0, 8)}`;
  try {
    succeeded(await run(command(build), { timeoutMs: INSTALL_TIMEOUT_MS }));
    symlinkSync(basename(build), link);
  } catch (error) {
    rmSync(build, { recursive: true, force: true });
    if (!existsSync(link)) throw error;
  }
  return link;
}

/** The host's own, or else conda-forge's. */
async function installProgram(program: string, condaPackage: string): Promise<string> {
  const own = Bun.which(program);
  if (own) return own;
  const create = (folder: string) => [
    "micromamba",
    "create",
    "-y",
    "-q",
    "-p",
    folder,
    "-c",
    "conda-forge",
    condaPackage,
  ];
  return join(await cached(condaPackage, create), "bin", program);
}

export const installGit = (): Promise<string> => installProgram("git", "git");
export const installGpg = (): Promise<string> => installProgram("gpg", "gnupg");

/** Gives the folder to put on PYTHONPATH. */
async function installLibrary(release: Release, name: string, requirement: string): Promise<string> {
  await installSalt(release);
  const pip = [stockProgram(release, "python"), "-m", "pip", "install", "--quiet", requirement];
  return cached(name, (folder) => [...pip, "--target", folder]);
}

/** Unlike GitPython, it is built for one Python. Salt cannot open a repository with 1.21. */
export const installPygit2 = (release: Release): Promise<string> =>
  installLibrary(release, `pygit2-1.19.0-for-${release}`, "pygit2==1.19.0");

/** The `env` of a host, or of a command, whose Salt of any release is to have GitPython, git and gpg. */
export async function gitAndGpgEnv(): Promise<Record<string, string>> {
  const folders = [await installGit(), await installGpg()].map((program) => dirname(program));
  return {
    PYTHONPATH: await installLibrary("3008.4", "gitpython-3.1.45", "GitPython==3.1.45"),
    PATH: [process.env.PATH, ...folders].join(delimiter),
  };
}
