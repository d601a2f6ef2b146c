import type { Disk } from "./disk.ts";

/** A machine, as the network sees it. */
export interface Host {
  readonly name: string;
  readonly powered: boolean;
  readonly disk: Disk;
}
