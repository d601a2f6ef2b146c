/** Follows the folder of pending, rejected or denied keys. Strangers can fill it, so only so many are listed. */
import { join } from "node:path";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { messageOf } from "../../observe/message.ts";
import { isValidId } from "../../wire/names.ts";
import { fingerOf } from "../finger.ts";
import { FolderChanges, RESCAN_MS } from "../folder-changes.ts";
import { type KeyState, keyFolder, listKeys } from "../key-folders.ts";

export const UNACCEPTED_MAX = 10_000;
const KEY_BYTES_MAX = 16 * 1024;

export class UnacceptedKeys {
  readonly fingers = new Map<string, string>();
  /** How many more the folder held when it was last listed. */
  unlisted = 0;
  private readonly folder: string;
  private readonly changes: FolderChanges;
  private readonly touched = new Set<string>();
  private readonly reading: Pump;
  private scanDue = true;
  private scansSkipped = 0;

  /** `changed` is given no id when only `unlisted` has changed. */
  constructor(
    private readonly context: Context,
    private readonly pkiDir: string,
    readonly state: KeyState,
    private readonly changed: (id?: string) => void,
  ) {
    const { io, life } = context;
    this.folder = keyFolder(pkiDir, state);
    this.changes = new FolderChanges(io, this.folder);
    this.reading = life.pump(`reading the ${state} keys`, async () => {
      if (this.scanDue) await this.changes.ifChanged(() => this.scan());
      this.scanDue = false;
      await this.readTouched();
      return false;
    });
    life.whenStopped(io.files.watch(this.folder, (name) => name !== undefined && this.touch(name)));
    life.every(RESCAN_MS, () => {
      // A flooded folder is costly to list, and so is listed less often.
      if (this.scansSkipped++ < Math.floor(this.unlisted / UNACCEPTED_MAX)) return;
      this.scansSkipped = 0;
      this.scanDue = true;
      this.reading.wake();
    });
    this.reading.wake();
  }

  private touch(id: string): void {
    if (!isValidId(id) || (this.touched.size >= UNACCEPTED_MAX && !this.fingers.has(id))) return;
    this.touched.add(id);
    this.reading.wake();
  }

  private async scan(): Promise<void> {
    const listed = new Set(await listKeys(this.context.io.files, this.pkiDir, this.state));
    for (const id of this.fingers.keys()) if (!listed.has(id)) await this.read(id);
    for (const id of listed) {
      if (this.fingers.size >= UNACCEPTED_MAX) break;
      if (!this.fingers.has(id)) await this.read(id);
    }
    const unlisted = Math.max(0, listed.size - UNACCEPTED_MAX);
    if (unlisted === this.unlisted) return;
    this.unlisted = unlisted;
    this.changed();
  }

  private async readTouched(): Promise<void> {
    for (const id of this.touched) {
      this.touched.delete(id);
      if (this.fingers.size < UNACCEPTED_MAX || this.fingers.has(id)) await this.read(id);
      // Under a flood this loop would never end, and the rest would never be counted.
      if (this.scanDue) return;
    }
  }

  private async read(id: string): Promise<void> {
    const { io, life, warnings } = this.context;
    if (life.stopping) return;
    const pem = await io.files.read(join(this.folder, id), { offset: 0, length: KEY_BYTES_MAX }).catch((error) => {
      warnings.add("cannot read a key", { cause: messageOf(error) });
    });
    const finger = pem ? fingerOf(pem.toString()) : undefined;
    if (finger === this.fingers.get(id)) return;
    if (finger === undefined) this.fingers.delete(id);
    else this.fingers.set(id, finger);
    this.changed(id);
  }
}
