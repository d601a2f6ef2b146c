/** `_serve_file`: a file travels in chunks, each asked for by its offset. */
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Quota } from "../../flow/budget.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack, packBytes, packMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { queryOf } from "./query.ts";
import type { Transfers } from "./transfers.ts";

const NO_FILE = pack({ data: "", dest: "" });
const CHUNK_BYTES_MIN = 16 * 1024;
const GZIP_LEVEL_MAX = 9;

export class Chunks {
  private promisedBytes = 0;

  constructor(
    private readonly transfers: Transfers,
    private readonly chunkBytesMax: number,
    private readonly connections: Pick<Quota, "bytes" | "bytesMax">,
  ) {}

  async serve(load: Fields, sender: string): Promise<Buffer> {
    const offset = load.number("loc") ?? -1;
    if (!Number.isSafeInteger(offset) || offset < 0) throw new PeerError('a request for a file has no valid "loc"');
    const query = queryOf(load);
    const length = this.affordableBytes();
    this.promisedBytes += length;
    try {
      const chunk = query && (await this.transfers.read(sender, query, offset, length));
      if (!chunk) return NO_FILE;
      const { dest, data } = chunk;
      const level = Math.min(Math.trunc(load.number("gzip") ?? 0), GZIP_LEVEL_MAX);
      if (!(level > 0) || data.length === 0) return packMap({ dest }, { data: packBytes(data) });
      return packMap({ dest, gzip: level }, { data: packBytes(await promisify(gzip)(data, { level })) });
    } finally {
      this.promisedBytes -= length;
    }
  }

  /** When thousands fetch one large file, chunks shrink, so that no connection is closed for holding too much. */
  private affordableBytes(): number {
    const room = this.connections.bytesMax / 2 - this.connections.bytes - this.promisedBytes;
    return Math.min(this.chunkBytesMax, Math.max(CHUNK_BYTES_MIN, Math.floor(room / 8)));
  }
}
