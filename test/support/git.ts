import { rmSync } from "node:fs";
import { join } from "node:path";
import { run, succeeded } from "./command.ts";
import { installGit } from "./extras.ts";
import { scratchFolder, writeFiles } from "./scratch.ts";

const NO_OWN_CONFIG = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const AUTHOR = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];

/** A local repository for `gitfs_remotes` or git_pillar. Its first branch is `master`, which Salt takes for `base`. */
export class Repository {
  readonly folder = scratchFolder();
  readonly url = `file://${this.folder}`;

  static async empty(): Promise<Repository> {
    const repository = new Repository();
    await repository.git("init", "--initial-branch=master");
    return repository;
  }

  static async with(files: Record<string, string | Uint8Array>): Promise<Repository> {
    const repository = await Repository.empty();
    await repository.commit(files);
    return repository;
  }

  /** Commits these and whatever else has changed in the folder. */
  async commit(files: Record<string, string | Uint8Array>, removed: string[] = []): Promise<void> {
    writeFiles(this.folder, files);
    for (const name of removed) rmSync(join(this.folder, name));
    await this.git("add", "--all");
    await this.git("commit", "--message=Change");
  }

  async git(...args: string[]): Promise<string> {
    return succeeded(await run([await installGit(), "-C", this.folder, ...AUTHOR, ...args], { env: NO_OWN_CONFIG }))
      .stdout;
  }
}
