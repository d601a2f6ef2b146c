/** Before it waits, the `salt` command looks for its job in Salt's own job cache, once. It prints nothing without it. */
import { join } from "node:path";
import { z } from "zod";
import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import { jobFolder } from "./job-folder.ts";
import { BATCH_FILE, claimFolder, removeOwnFolder } from "./own-folders.ts";

const KEEP_MS = 60_000;
const KEPT_AS = "job records";
const Written = z.array(z.tuple([z.string(), z.number()]));

export class JobRecords {
  /** Folders, with when each was written, the oldest first. */
  private readonly written: Map<string, number>;

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "cachedir" | "hash_type" | "access">,
  ) {
    const { io, life, handover } = context;
    this.written = new Map(handover.kept(KEPT_AS, Written));
    handover.keep(KEPT_AS, () => [...this.written]);
    const sweeping = life.pump("removing job records", () => this.sweep(io.clock.steady() - KEEP_MS).then(() => false));
    life.every(KEEP_MS / 6, () => sweeping.wake());
    life.whenStopped(() => life.restarting || this.sweep(Number.POSITIVE_INFINITY));
  }

  async write(jid: string, load: Buffer, minions: string[]): Promise<void> {
    const { clock, files } = this.context.io;
    const folder = jobFolder(this.settings, jid);
    this.written.delete(folder);
    this.written.set(folder, clock.steady());
    // The master's group can then read the event socket, which tells as much.
    const [folderMode, mode] = hasGuests(this.settings.access) ? [0o750, 0o640] : [0o700, 0o600];
    // The command is content with the record that is there.
    if (!(await claimFolder(files, folder, folderMode))) return;
    // Salt's own cleaner goes by the age of `jid`, should a crash leave the folder behind.
    const contents = Object.entries({ jid, ".load.p": load, ".minions.p": pack(minions) });
    await Promise.all(contents.map(([name, data]) => files.write(join(folder, name), data, { mode })));
  }

  private async sweep(before: number): Promise<void> {
    const { io, warnings } = this.context;
    for (const [folder, writtenAt] of this.written) {
      if (writtenAt >= before) return;
      try {
        // A batch's folder goes when the batch is forgotten, or else with the old records.
        if (!(await io.files.stat(join(folder, BATCH_FILE)))) await removeOwnFolder(io.files, folder);
      } catch (error) {
        warnings.add("could not remove a job record", { folder, cause: messageOf(error) });
      }
      this.written.delete(folder);
    }
  }
}
