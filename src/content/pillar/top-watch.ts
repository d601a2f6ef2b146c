/** Tells whether a request has any top file to go by, so that a master with no pillar starts no thread. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Files } from "../../io/io.ts";
import { rootsFor, topEnvironments, topFileName } from "./environments.ts";
import type { PillarRequest } from "./request.ts";

export class TopWatch {
  /** From then on the thread looks for itself. */
  private seen = false;
  /** By path, the look that is yet to begin. All who ask meanwhile share it, and none gets an answer from before. */
  private readonly next = new Map<string, Promise<void>>();
  private latest: Promise<void> = Promise.resolve();

  constructor(
    private readonly files: Files,
    private readonly settings: MasterSettings,
  ) {}

  async mayHaveTop(request: PillarRequest): Promise<boolean> {
    if (this.seen) return true;
    const { settings } = this;
    const roots = rootsFor(request, settings);
    const folders = topEnvironments(request, roots, settings).flatMap((saltenv) => roots.get(saltenv) ?? []);
    await Promise.all(folders.map((folder) => this.look(`${folder}/${topFileName(settings)}`)));
    return this.seen;
  }

  private look(path: string): Promise<void> {
    return this.next.getOrInsertComputed(path, () => {
      this.latest = this.latest.then(async () => {
        this.next.delete(path);
        // The thread reports a folder that cannot be read.
        if (await this.files.stat(path).catch(() => true)) this.seen = true;
      });
      return this.latest;
    });
  }
}
