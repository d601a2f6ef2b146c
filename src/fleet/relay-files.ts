/** What is on disk about relays. Each folder has a file for each id, so `brine key` needs no running master. */
import { join } from "node:path";
import type { MasterSettings } from "../config/settings.ts";
import type { Files } from "../io/io.ts";
import { isValidId } from "../wire/names.ts";

export class IdFolder {
  constructor(
    private readonly files: Files,
    readonly path: string,
  ) {}

  async ids(): Promise<Set<string>> {
    const entries = (await this.files.list(this.path)) ?? [];
    return new Set(entries.filter(({ name, kind }) => kind === "file" && isValidId(name)).map(({ name }) => name));
  }

  async read(id: string): Promise<string | undefined> {
    return (await this.files.read(join(this.path, id)))?.toString();
  }

  async add(id: string, text = ""): Promise<void> {
    await this.files.makeDirectory(this.path, 0o755);
    await this.files.write(join(this.path, id), text, { mode: 0o644, durable: text !== "" });
  }

  remove(id: string): Promise<void> {
    return this.files.remove(join(this.path, id));
  }
}

export type RelayFiles = Record<"approvals" | "markers" | "waiting", IdFolder>;

export function relayFiles(
  files: Files,
  { pki_dir, cachedir, syndic_dir }: Pick<MasterSettings, "pki_dir" | "cachedir" | "syndic_dir">,
): RelayFiles {
  return {
    /** Each holds the public key that was approved, so that another key under that id is not. */
    approvals: new IdFolder(files, join(pki_dir, "brine_relays")),
    /** Salt's own. Its `salt` command does not name these as silent minions. */
    markers: new IdFolder(files, syndic_dir),
    /** Keys that have tried to act as relays, and may not. */
    waiting: new IdFolder(files, join(cachedir, "brine_relays_waiting")),
  };
}
