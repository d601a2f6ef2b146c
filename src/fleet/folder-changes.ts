import type { Io } from "../io/io.ts";

/** Watching can miss a change. */
export const RESCAN_MS = 2000;
/** File times are coarse, so a second change this soon after the first may leave the folder's time as it was. */
const SAME_TIME_MS = 20;

/** Spares a folder from being listed while its time stays the same. */
export class FolderChanges {
  private scannedTime: number | undefined;

  constructor(
    private readonly io: Pick<Io, "clock" | "files">,
    private readonly folder: string,
  ) {}

  async time(): Promise<number | undefined> {
    return (await this.io.files.stat(this.folder))?.mtimeMs;
  }

  async ifChanged(scan: () => Promise<void>): Promise<void> {
    const time = await this.time();
    if (time !== undefined && time === this.scannedTime) return;
    const settled = time !== undefined && Math.abs(this.io.clock.now() - time) > SAME_TIME_MS;
    await scan();
    this.scannedTime = settled ? time : undefined;
  }
}
