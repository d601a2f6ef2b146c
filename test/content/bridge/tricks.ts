/** The task `auth.acl` runs tricks.py on a master with these settings. */
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pack } from "../../../src/wire/msgpack.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";

export const TRICK = "auth.acl";
export const TRICK_SETTINGS = { auth_dirs: [import.meta.dir], eauth_acl_module: "tricks" };

export class Trick {
  readonly folder = scratchFolder();
  readonly args: Buffer;

  constructor(name: string, value: unknown = null) {
    this.args = pack({ eauth: "tricks", username: name, folder: this.folder, value });
  }

  /** For each time that it has started, the process that it has named. */
  get pids(): number[] {
    return readdirSync(this.folder).flatMap((name) => Number.parseInt(name, 10) || []);
  }

  untilStarted(times = 1): Promise<number[]> {
    return until(`the task to start ${times} times`, () => this.pids.length >= times && this.pids);
  }

  release(): void {
    writeFileSync(join(this.folder, "released"), "");
  }
}
