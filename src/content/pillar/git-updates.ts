/** Has Salt fetch the remotes of git_pillar at the start, and then every `git_pillar_update_interval`. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { sleep, within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Bridge } from "../bridge/bridge.ts";

const FETCH_MS_MAX = 30 * 60_000;
/** A stock minion has asked again by then. */
const WAIT_MS_MAX = 60_000;
const INTERVAL_MS_MIN = 1000;

export class GitUpdates {
  private readonly first = Promise.withResolvers<void>();

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "cachedir" | "git_pillar_update_interval">,
    private readonly bridge: Bridge,
  ) {}

  /** Salt takes a repository that was never fetched for an empty one, so requests wait for this. */
  untilUsable(): Promise<void> {
    return within(this.context.io.clock, WAIT_MS_MAX, "first fetch for git_pillar", this.first.promise);
  }

  async run(): Promise<void> {
    const { io, life } = this.context;
    const stopped = new AbortController();
    life.whenStopping(() => stopped.abort());
    const copies = await io.files.stat(join(this.settings.cachedir, "git_pillar")).catch(() => undefined);
    if (copies) this.first.resolve();
    while (!stopped.signal.aborted) {
      if (await this.fetch()) this.first.resolve();
      await sleep(io.clock, Math.max(INTERVAL_MS_MIN, 1000 * this.settings.git_pillar_update_interval), stopped.signal);
    }
  }

  private async fetch(): Promise<boolean> {
    const { io, life, warnings } = this.context;
    const overdue = new AbortController();
    try {
      await within(
        io.clock,
        FETCH_MS_MAX,
        "end of the fetch",
        this.bridge.run("pillar.fetch", pack({}), overdue.signal),
      );
      return true;
    } catch (error) {
      if (life.stopping) return false;
      overdue.abort();
      warnings.add("could not update git_pillar", { cause: messageOf(error) });
      return false;
    }
  }
}
