/** `_file_recv`: `cp.push` sends a file in chunks, to the sender's own folder in Salt's cache. */
import { dirname, join } from "node:path";
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import { MiB } from "../../config/sizes.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import type { Fields } from "../../wire/fields.ts";
import { checkId } from "../../wire/names.ts";
import { isInside, isSafeInPath } from "./query.ts";
import { resolveLinks } from "./real-path.ts";

export const REFUSED = "refused files that minions pushed";
const PATH_BYTES_MAX = 4096;

const Parts = z.array(z.string());

export class Uploads {
  constructor(
    private readonly context: Pick<Context, "io" | "warnings">,
    private readonly settings: Pick<MasterSettings, "cachedir" | "file_recv" | "file_recv_max_size">,
  ) {}

  /** Says whether the chunk was stored. If not, `cp.push` fails. */
  async receive(load: Fields, sender: string): Promise<boolean> {
    try {
      await this.store(load, sender);
      return true;
    } catch (error) {
      this.context.warnings.add(REFUSED, { id: sender, cause: messageOf(error) });
      return false;
    }
  }

  private async store(load: Fields, sender: string): Promise<void> {
    const { file_recv, file_recv_max_size: limit, cachedir } = this.settings;
    const { files } = this.context.io;
    if (!file_recv) throw new Error("file_recv is off");
    const offset = load.number("loc") ?? -1;
    const data = load.needBytes("data");
    if (!Number.isSafeInteger(offset) || offset < 0) throw new Error('it has no valid "loc"');
    // Salt would keep as much as fits. The declared size lets a good copy stay in its place.
    if (Math.max(offset + data.length, load.number("size") ?? 0) > limit * MiB) {
      throw new Error(`it is larger than file_recv_max_size, ${limit} MiB`);
    }
    const folder = await resolveLinks(files, join(cachedir, "minions", checkId(sender), "files"));
    const path = await resolveLinks(files, join(folder, nameIn(load)));
    if (!isInside(folder, path)) throw new Error(`a link leads out of ${folder}`);
    await files.makeDirectory(dirname(path), 0o755);
    await files.writeFrom(path, offset, data, 0o644);
  }
}

function nameIn(load: Fields): string {
  const name = load.needRaw("path").length <= PATH_BYTES_MAX && Parts.safeParse(load.value("path")).data?.join("/");
  if (!name || !isSafeInPath(name)) throw new Error("its path is not a list of plain names");
  return name;
}
