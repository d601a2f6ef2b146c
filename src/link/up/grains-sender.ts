/** A master learns a minion's grains from its request for pillar, which each master gets once. */
import { z } from "zod";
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

/** The grains that a master is known to have. */
export const Delivered = z.object({ master: z.string(), grains: z.instanceof(Buffer) });
type Delivered = z.infer<typeof Delivered>;

export class GrainsSender {
  private readonly request: Fields;
  /** The master that has the grains, or is being sent them. */
  private told: string | undefined;
  private confirmed = false;

  constructor(
    private readonly context: Context,
    private readonly session: MasterSession,
    private readonly grains: Buffer,
    private readonly stopped: AbortSignal,
  ) {
    const plain = { cmd: "_pillar", ver: "2", saltenv: null, pillarenv: null, pillar_override: {} };
    this.request = new Fields(packMap({ ...plain, extra_minion_data: {} }, { grains }), "a request");
  }

  /** `master` stands for whatever keeps the grains. If it is slow, this resolves while the request goes on. */
  async sendTo(master: string, waitMs = WAIT_MS_MAX): Promise<void> {
    if (this.told === master) return;
    this.told = master;
    this.confirmed = false;
    const sending = this.send().then((sent) => {
      if (this.told !== master) return;
      if (sent) this.confirmed = true;
      else this.told = undefined;
    });
    await within(this.context.io.clock, Math.min(waitMs, WAIT_MS_MAX), "pillar", sending).catch(() => {});
  }

  /** A master drops a minion's grains with its key. */
  forget(): void {
    this.told = undefined;
  }

  save(): Delivered | undefined {
    return this.told !== undefined && this.confirmed ? { master: this.told, grains: this.grains } : undefined;
  }

  restore({ master, grains }: Delivered): void {
    if (!grains.equals(this.grains)) return;
    this.told = master;
    this.confirmed = true;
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
