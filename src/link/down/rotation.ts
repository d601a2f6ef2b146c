/**
 * When the shared key changes. A stock minion learns of it from the next publish, which it cannot open; it signs in,
 * and tries once more. A second change before then would cost it that job, so a change waits for sign-ins to settle.
 * Publishes in turn wait for a change that is due, so that a deleted minion reads none.
 */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { sleep } from "../../io/timing.ts";
import type { Cipher } from "../../wire/cipher.ts";
import type { Secrets } from "./secrets.ts";

const QUIET_MS = 2000;
/** A busy fleet is never quiet. */
const SETTLING_MS_MAX = 60_000;
/** One command deletes several keys, and then leaves its dropfile. */
const GATHERING_MS = 200;
const POLL_MS = 50;
const PUBLISHED = "published under the shared key";

interface Due {
  sessionsToo: boolean;
  requestedAt: number;
  /** When a publish that is waiting can wait no longer. */
  forcedAt: number | undefined;
  done: PromiseWithResolvers<void>;
}

export class Rotation {
  private due: Due | undefined;
  private firstPublishAt: number | undefined;
  private readonly pump: Pump;

  constructor(
    private readonly context: Context,
    private readonly secrets: Secrets,
    private readonly signIns: { readonly lastBusyAt: number },
    private readonly rotated: (sessionsToo: boolean) => void,
  ) {
    this.pump = context.life.pump("changing the shared key", () => this.step());
    // Minions may still be signing in for the last change.
    context.handover.keep(PUBLISHED, () => this.firstPublishAt !== undefined);
    if (context.handover.kept(PUBLISHED, z.boolean())) this.firstPublishAt = context.io.clock.steady();
  }

  get pending(): boolean {
    return this.due !== undefined;
  }

  /** Resolves once the new key is on disk and in use. */
  request(sessionsToo = false): Promise<void> {
    const requestedAt = this.context.io.clock.steady();
    this.due ??= { sessionsToo, requestedAt, forcedAt: undefined, done: Promise.withResolvers() };
    this.due.sessionsToo ||= sessionsToo;
    this.due.requestedAt = requestedAt;
    this.pump.wake();
    return this.due.done.promise;
  }

  async keyForPublish(deadline: number): Promise<Cipher> {
    const { clock } = this.context.io;
    if (this.due) {
      this.due.forcedAt = (clock.steady() + deadline) / 2;
      await this.due.done.promise;
    }
    this.firstPublishAt ??= clock.steady();
    return this.secrets.shared;
  }

  private async step(): Promise<boolean> {
    const { due } = this;
    if (!due) return false;
    if (!this.mayRotate(due)) {
      await sleep(this.context.io.clock, POLL_MS, this.context.life.stopped);
      return true;
    }
    const { sessionsToo } = due;
    await this.secrets.rotate(sessionsToo);
    this.firstPublishAt = undefined;
    this.due = undefined;
    this.rotated(sessionsToo);
    due.done.resolve();
    return false;
  }

  private mayRotate({ requestedAt, forcedAt }: Due): boolean {
    const now = this.context.io.clock.steady();
    if (forcedAt === undefined && now < requestedAt + GATHERING_MS) return false;
    if (this.firstPublishAt === undefined || (forcedAt !== undefined && now >= forcedAt)) return true;
    const quietAt = Math.max(this.firstPublishAt, this.signIns.lastBusyAt) + QUIET_MS;
    return now >= Math.min(quietAt, this.firstPublishAt + SETTLING_MS_MAX);
  }
}
