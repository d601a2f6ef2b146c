import type { Io } from "../io/io.ts";

/** Watching can miss a change. */
export const RESCAN_MS = 2000;
/** File times are coarse, so a second change this soon after the first may leave the folder's time as it was. */
const SAME_TIME_MS = 20;

/** Spares a folder from being listed while its time stays the same. */
export class FolderChanges {
  private scannedTime: number | undefined;
  private latestScan: Promise<unknown> = Promise.resolve();
  private nextScan: Promise<void> | undefined;

  constructor(
    private readonly io: Pick<Io, "clock" | "files">,
    private readonly folder: string,
  ) {}

  async time(): Promise<number | undefined> {
    return (await this.io.files.stat(this.folder))?.mtimeMs;
  }

  /** Scans run one at a time, and those who ask during one share the next. */
  async ifChanged(scan: () => Promise<void>): Promise<void> {
    if (this.isScanned(await this.time())) return;
    if (!this.nextScan) {
      this.nextScan = this.latestScan.then(() => this.scanNow(scan));
      this.latestScan = this.nextScan.catch(() => {});
    }
    return this.nextScan;
  }

  private isScanned(time: number | undefined): boolean {
    return time !== undefined && time === this.scannedTime;
  }

  private async scanNow(scan: () => Promise<void>): Promise<void> {
    this.nextScan = undefined;
    const time = await this.time();
    if (this.isScanned(time)) return;
    const settled = time !== undefined && Math.abs(this.io.clock.now() - time) > SAME_TIME_MS;
    await scan();
    this.scannedTime = settled ? time : undefined;
  }
}
