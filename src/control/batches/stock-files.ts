/** Salt 3008's own record of batches: `.batch.p` in each job's folder, and an index of those that go on. */
import { join } from "node:path";
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import type { Files } from "../../io/io.ts";
import type { Batch } from "../../jobs/batches/batch.ts";
import { about } from "../../jobs/batches/reports.ts";
import { parse } from "../../link/brine/messages.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { jobFolder } from "../salt/job-folder.ts";
import { BATCH_FILE, claimFolder, removeOwnFolder } from "../salt/own-folders.ts";

const INDEX_FILE = "batch_active.p";

/** Salt's master takes up only those whose driver is "master", so it repeats nothing if it is put back. */
const DRIVER = "brine";

export class StockFiles {
  constructor(
    private readonly files: Files,
    private readonly settings: Pick<MasterSettings, "cachedir" | "hash_type">,
  ) {}

  async readIndex(): Promise<string[]> {
    const packed = await this.files.read(join(this.settings.cachedir, INDEX_FILE));
    return packed?.length ? parse(z.array(z.string()), packed, INDEX_FILE) : [];
  }

  writeIndex(jids: string[]): Promise<void> {
    return this.files.write(join(this.settings.cachedir, INDEX_FILE), pack(jids), { mode: 0o600 });
  }

  async readState(jid: string): Promise<Fields | undefined> {
    const packed = await this.files.read(join(jobFolder(this.settings, jid), BATCH_FILE));
    return packed && new Fields(packed, BATCH_FILE);
  }

  async writeState(jid: string, state: Buffer): Promise<void> {
    if (await claimFolder(this.files, jobFolder(this.settings, jid), 0o700)) await this.replaceState(jid, state);
  }

  /** For a state that was read from there, so the folder may be a stock master's. */
  replaceState(jid: string, state: Buffer): Promise<void> {
    return this.files.write(join(jobFolder(this.settings, jid), BATCH_FILE), state, { mode: 0o600 });
  }

  remove(jid: string): Promise<void> {
    return removeOwnFolder(this.files, jobFolder(this.settings, jid));
  }
}

/** As much of the state as Salt's runners read. Of `done` and `failed` they take only the length. */
export function stateOf({ record, window }: Batch): Buffer {
  const { halted_reason, last_progress } = window.standing;
  const [pending, done, failed] = [[...window.pending], [...window.completed], [...window.failed.keys()]];
  return about(record, {
    all_minions: [...done, ...failed, ...window.active, ...pending],
    pending,
    active: new Map(window.active.values().map((id) => [id, last_progress])),
    done,
    failed,
    batch_size: record.policy.size,
    halted: halted_reason !== null,
    halted_reason,
    driver: DRIVER,
    created: record.created,
    last_progress,
  });
}
