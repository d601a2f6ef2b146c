/**
 * Delivers one kind of item in order, and tries again for as long as the backend fails. No type of exception tells a
 * bad item from a broken backend, so an item is given up only if it still fails after the backend has taken another.
 */
import type { Context } from "../../../flow/context.ts";
import { sleep } from "../../../io/timing.ts";
import { backoffMs } from "../backoff.ts";
import type { Courier, Kind, Receipt } from "./courier.ts";

const BACKOFF_MS_MAX = 30_000;
const TRIES_BEFORE_DOUBT = 3;

/** `place` rises along the lane. */
export interface Parcel {
  place: number;
  item: Buffer;
}

export interface Route<Carried extends Parcel> {
  kind: Kind;
  /** One try, for as many from the front as it likes. */
  send(parcels: Carried[]): Promise<Receipt>;
  /** Some of the next that wait behind this place. */
  behind(place: number): Promise<Carried[]>;
}

export class Lane<Carried extends Parcel = Parcel> {
  /** The places of those that went out of turn. */
  private readonly sentAhead = new Set<number>();
  private searchedTo = 0;
  /** A failure that has been shown to lie with the items, which holds for those before the one that showed it. */
  private proven = { failure: "", before: 0 };
  private gaveUp = false;
  private readonly stopping = new AbortController();

  constructor(
    private readonly context: Pick<Context, "io" | "life">,
    private readonly courier: Pick<Courier, "written" | "passOver">,
    private readonly route: Route<Carried>,
  ) {
    context.life.whenStopping(() => this.stopping.abort());
  }

  /** Resolves with how many are dealt with, which is all of them unless the daemon is stopping. */
  async deliver(parcels: Carried[]): Promise<number> {
    const owed = parcels.filter(({ place }) => !this.sentAhead.delete(place));
    let size = owed.length;
    for (let waiting = owed; ; ) {
      if (waiting.length === 0) return parcels.length;
      if (!this.gaveUp) {
        const { done, failure } = await this.route.send(waiting.slice(0, size));
        const failed = failure === null ? undefined : waiting[done];
        this.gaveUp = failed !== undefined && !(await this.insist(failed, failure));
        const rest = waiting.slice(failed && !this.gaveUp ? done + 1 : done);
        waiting = rest.filter(({ place }) => !this.sentAhead.delete(place));
        // A worker that hangs or dies does not say at which item, so batches begin small again.
        size = failed ? 1 : Math.min(2 * size, owed.length);
      }
      if (waiting[0] && this.context.life.stopping) return parcels.indexOf(waiting[0]);
    }
  }

  /** Tries it alone until it is taken or passed over. False if the daemon stops first. */
  private async insist(parcel: Carried, firstFailure: string | null): Promise<boolean> {
    const { io, life } = this.context;
    const written = (): number => this.courier.written[this.route.kind];
    const isProven = (failure: string | null): boolean =>
      failure === this.proven.failure && parcel.place < this.proven.before;
    let writtenAtDoubt = Number.POSITIVE_INFINITY;
    let witness: number | undefined;
    for (let tries = 1; ; tries++) {
      const isUrgent = witness !== undefined || (tries === 1 && isProven(firstFailure));
      if (!isUrgent) await sleep(io.clock, backoffMs(io.random, tries, BACKOFF_MS_MAX), this.stopping.signal);
      if (life.stopping) return false;
      const tookAnother = written() > writtenAtDoubt;
      const { failure, unreached } = await this.route.send([parcel]);
      if (failure === null) return true;
      if (!unreached && (tookAnother || isProven(failure))) {
        if (witness !== undefined) this.proven = { failure, before: witness };
        this.courier.passOver(failure);
        return true;
      }
      const isInDoubt = !unreached && tries >= TRIES_BEFORE_DOUBT && !life.stopping;
      writtenAtDoubt = isInDoubt ? written() : Number.POSITIVE_INFINITY;
      witness = isInDoubt ? await this.sendOneAhead(parcel.place) : undefined;
    }
  }

  /** Gives its place if the backend took it. Each call looks further on, since bad items come in crowds. */
  private async sendOneAhead(stuckAt: number): Promise<number | undefined> {
    let page = this.searchedTo > stuckAt ? await this.route.behind(this.searchedTo) : [];
    if (page.length === 0) page = await this.route.behind(stuckAt);
    this.searchedTo = page.at(-1)?.place ?? 0;
    const unsent = page.filter(({ place }) => !this.sentAhead.has(place));
    const chosen = unsent[Math.floor(this.context.io.random.fraction() * unsent.length)];
    if (!chosen) return undefined;
    const { done, written } = await this.route.send([chosen]);
    if (done > 0) this.sentAhead.add(chosen.place);
    return done > 0 && written > 0 ? chosen.place : undefined;
  }
}
