/**
 * Keeps each minion to the version of a file that it began with. It checks nothing that it has fetched, so it would
 * install a mix of two versions, or take the start of a removed file for the whole.
 */
import { MiB } from "../../config/sizes.ts";
import { FileChanged, type Query, type ServedFile } from "./backend.ts";
import type { FileServer } from "./file-server.ts";
import { Lru } from "./lru.ts";

/** Enough for 50,000 at once. A transfer that has been forgotten goes on with the current version. */
const BYTES_MAX = 64 * MiB;
const TRANSFER_BYTES = 1024;
const TRIES = 3;

interface Transfer {
  file: ServedFile;
  hsum: string;
}

export class Transfers {
  private readonly underWay = new Lru<Transfer>(BYTES_MAX);

  constructor(private readonly server: FileServer) {}

  /** Undefined if there is no such file. */
  async read(sender: string, query: Query, offset: number, length: number) {
    const key = JSON.stringify([sender, query]);
    const begun = offset > 0 ? this.underWay.get(key) : undefined;
    for (let tries = 1; ; tries++) {
      try {
        const transfer = begun && tries === 1 ? begun : await this.find(query);
        if (!transfer && offset === 0) return undefined;
        if (!transfer || (begun && transfer.hsum !== begun.hsum)) break;
        const data = await transfer.file.read(offset, length);
        if (data.length === 0) this.underWay.delete(key);
        else this.underWay.set(key, transfer, TRANSFER_BYTES + 3 * key.length);
        return { dest: transfer.file.rel, data };
      } catch (error) {
        if (!(error instanceof FileChanged) || tries === TRIES) throw error;
      }
    }
    throw new FileChanged(`${query.path} changed while ${sender} was fetching it`);
  }

  private async find(query: Query): Promise<Transfer | undefined> {
    const found = await this.server.find(query);
    return found && { file: found.file, hsum: (await found.file.hash()).hsum };
  }
}
