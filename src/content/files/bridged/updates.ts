/** Has a backend fetch from its sources: all of them at the start, and then each at its own interval. */
import { z } from "zod";
import type { Context } from "../../../flow/context.ts";
import { sleep } from "../../../io/timing.ts";
import { messageOf } from "../../../observe/message.ts";
import type { SaltEvent } from "../../../wire/events.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import type { Bridge } from "../../bridge/bridge.ts";
import type { BridgedBackend } from "./bridged.ts";

export const UPDATE_FAILED = "could not update a file backend, and will keep trying";
const RETRY_MS_MIN = 1000;
const RETRY_MS_MAX = 60_000;
/** Long enough for the first fetch of a large repository. */
const UPDATE_OPTIONS = { timeoutSeconds: 3600 };
/** Timers take a 32-bit count of milliseconds. */
const WAIT_MS_MAX = 2 ** 31 - 1;

const Intervals = z.array(z.number().positive());

/** Whether Salt's tools on this host have changed what a backend holds. */
export function tellsOfUpdate({ tag, data }: SaltEvent): boolean {
  if (/^salt\/fileserver\/(?!roots\/)[^/]+\/update$/.test(tag)) return true;
  if (!/^salt\/run\/[^/]+\/ret$/.test(tag)) return false;
  return /^runner\.fileserver\.(update|clear_)/.test(new Fields(data, "an event's data").text("fun") ?? "");
}

export class Updates {
  private readonly stopping = new AbortController();

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "warnings">,
    private readonly bridge: Pick<Bridge, "ask">,
    private readonly backend: Pick<BridgedBackend, "name" | "updated">,
  ) {
    context.life.whenStopping(() => this.stopping.abort());
  }

  async run(): Promise<void> {
    const { signal } = this.stopping;
    for (let waitMs = RETRY_MS_MIN; !signal.aborted; waitMs = Math.min(2 * waitMs, RETRY_MS_MAX)) {
      const intervals = await this.update(null);
      if (intervals) return void (await Promise.all(intervals.map((seconds) => this.repeat(seconds))));
      await sleep(this.context.io.clock, waitMs, signal);
    }
  }

  private async repeat(seconds: number): Promise<void> {
    const { signal } = this.stopping;
    for (;;) {
      await sleep(this.context.io.clock, Math.min(seconds * 1000, WAIT_MS_MAX), signal);
      if (signal.aborted) return;
      await this.update(seconds);
    }
  }

  /** Updates the sources that have this interval, or all. Resolves to the backend's intervals, unless it fails. */
  private async update(interval: number | null): Promise<number[] | undefined> {
    const backend = this.backend.name;
    try {
      const reply = await this.bridge.ask("file_updates.update", pack({ backend, interval }), UPDATE_OPTIONS);
      return Intervals.parse(unpack(reply));
    } catch (error) {
      if (!this.stopping.signal.aborted) this.context.warnings.add(UPDATE_FAILED, { backend, cause: messageOf(error) });
      return undefined;
    } finally {
      this.backend.updated();
    }
  }
}
