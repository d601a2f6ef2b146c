/** A master learns a minion's grains from its request for pillar, which each master gets once. */
import type { Context } from "../../flow/context.ts";
import { sleep, within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields } from "../../wire/fields.ts";
import { packMap } from "../../wire/msgpack.ts";
import type { MasterSession } from "./master-session.ts";

/** As for a stock minion. */
const REPLY_MS_MAX = 60_000;
const TRIES = 3;
const RETRY_MS = 5000;
const WAIT_MS_MAX = 10_000;

export class GrainsSender {
  private readonly request: Fields;
  /** The master that has the grains, or is being sent them. */
  private told: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly session: MasterSession,
    grains: Buffer,
    private readonly stopped: AbortSignal,
  ) {
    const plain = { cmd: "_pillar", ver: "2", saltenv: null, pillarenv: null, pillar_override: {} };
    this.request = new Fields(packMap({ ...plain, extra_minion_data: {} }, { grains }), "a request");
  }

  /** `master` stands for whatever keeps the grains. If it is slow, this resolves while the request goes on. */
  async sendTo(master: string, waitMs = WAIT_MS_MAX): Promise<void> {
    if (this.told === master) return;
    this.told = master;
    const sending = this.send().then((sent) => {
      if (!sent && this.told === master) this.told = undefined;
    });
    await within(this.context.io.clock, Math.min(waitMs, WAIT_MS_MAX), "pillar", sending).catch(() => {});
  }

  /** A master drops a minion's grains with its key. */
  forget(): void {
    this.told = undefined;
  }

  private async send(): Promise<boolean> {
    const { io, warnings } = this.context;
    for (let tries = 0; tries < TRIES && !this.stopped.aborted; tries++) {
      if (tries > 0) await sleep(io.clock, RETRY_MS * (0.5 + io.random.fraction()), this.stopped);
      try {
        await this.session.askForPillar(this.request, REPLY_MS_MAX);
        return true;
      } catch (error) {
        const details = { master: this.session.address.name, cause: messageOf(error) };
        if (!this.stopped.aborted) warnings.add("could not send the grains to a master", details);
      }
    }
    return false;
  }
}
