/** Before it waits, the `salt` command looks for its job in Salt's own job cache, once. It prints nothing without it. */
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { pack } from "../../wire/msgpack.ts";

const KEEP_MS = 60_000;

export class JobRecords {
  /** Folders, with when each was written, the oldest first. */
  private readonly written = new Map<string, number>();

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "cachedir" | "hash_type">,
  ) {
    const { io, life } = context;
    const sweeping = life.pump("removing job records", () => this.sweep(io.clock.steady() - KEEP_MS).then(() => false));
    life.every(KEEP_MS / 6, () => sweeping.wake());
    life.whenStopped(() => this.sweep(Number.POSITIVE_INFINITY));
  }

  async write(jid: string, load: Buffer, minions: string[]): Promise<void> {
    const { clock, files } = this.context.io;
    const hash = createHash(this.settings.hash_type).update(jid).digest("hex");
    const folder = join(this.settings.cachedir, "jobs", hash.slice(0, 2), hash.slice(2));
    this.written.delete(folder);
    this.written.set(folder, clock.steady());
    await files.makeDirectory(folder, 0o700);
    // Salt's own cleaner goes by the age of `jid`, should a crash leave the folder behind.
    const contents = Object.entries({ jid, ".load.p": load, ".minions.p": pack(minions) });
    await Promise.all(contents.map(([name, data]) => files.write(join(folder, name), data, { mode: 0o600 })));
  }

  private async sweep(before: number): Promise<void> {
    for (const [folder, writtenAt] of this.written) {
      if (writtenAt >= before) return;
      await this.context.io.files.remove(folder);
      this.written.delete(folder);
    }
  }
}
