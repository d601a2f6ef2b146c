/** What accepting, rejecting and deleting do on disk, whether `brine key` does it or a master that was asked to. */
import { join } from "node:path";
import { type KeyState, keyFolder } from "../../fleet/key-folders.ts";
import type { Files } from "../../io/io.ts";
import { PublicKey } from "../../wire/public-key.ts";
import type { KeyAct } from "./procedures.ts";

export const DONE = { accept: "accepted", reject: "rejected", delete: "deleted" } as const;

export class KeyFiles {
  constructor(
    private readonly files: Files,
    private readonly pkiDir: string,
  ) {}

  async read(state: KeyState, id: string): Promise<string | undefined> {
    return (await this.files.read(this.pathOf(state, id)))?.toString();
  }

  async change(act: KeyAct, state: KeyState, id: string): Promise<void> {
    const { files } = this;
    if (act === "delete") return files.remove(this.pathOf(state, id));
    const pem = await this.read(state, id);
    if (pem === undefined) throw new Error("it has gone, or is a link to nothing");
    // It throws for anything with which a minion could not sign in.
    if (act === "accept") new PublicKey(pem);
    await files.makeDirectory(keyFolder(this.pkiDir, DONE[act]), 0o750);
    await files.move(this.pathOf(state, id), this.pathOf(DONE[act], id));
  }

  private pathOf(state: KeyState, id: string): string {
    return join(keyFolder(this.pkiDir, state), id);
  }
}
