/** The time after a start in which the peers that were here before are on their way back. */
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import { every } from "../../io/timing.ts";
import type { Peer } from "./peer.ts";
import type { Sites } from "./sites.ts";

/** Salt 3006 takes up to 11 s to subscribe again. */
export const WARMING_MS_MAX = 12_000;
const POLL_MS = 50;

export class Warming {
  active = true;
  private readonly awaited = new Set<Peer>();
  /** How many anonymous subscriptions each address had. */
  private readonly expected = new Map<string, number>();
  /** Where a peer has signed in that may have been called down. */
  private readonly toldAt = new Set<string>();
  /** Steady time. */
  until = 0;
  private stopPolling: Cancel | undefined;

  constructor(
    private readonly context: Pick<Context, "io" | "life">,
    private readonly sites: Sites,
    private readonly ended: () => void,
  ) {}

  await(peer: Peer): void {
    this.awaited.add(peer);
    const { address, brine, named } = peer;
    if (address !== undefined && !brine && !named) this.expected.set(address, (this.expected.get(address) ?? 0) + 1);
  }

  /** Call once all are awaited. */
  begin(ms = WARMING_MS_MAX): void {
    const { io, life } = this.context;
    this.until = io.clock.steady() + ms;
    const check = (): void => {
      if (!life.stopping && (this.allBack() || io.clock.steady() >= this.until)) this.end();
    };
    this.stopPolling = every(io.clock, POLL_MS, check);
    life.whenStopped(this.stopPolling);
    check();
  }

  /** Whether it is too soon to call a peer down. A job is held for stock peers, but not for Brine ones. */
  covers(peer: Peer): boolean {
    return this.active && !(peer.onlyBrine && peer.gone);
  }

  signingIn(peer: Peer, address: string): void {
    if (this.active && !this.covers(peer)) this.toldAt.add(address);
  }

  /** Whether no caller has been told of the absence of a peer that now subscribes from this address. */
  toldNobodyAt(address: string): boolean {
    return this.active && !this.toldAt.has(address);
  }

  private allBack(): boolean {
    for (const peer of this.awaited) {
      if (!this.isBack(peer)) return false;
      this.awaited.delete(peer);
    }
    return true;
  }

  private isBack(peer: Peer): boolean {
    if (peer.visits.anonymous === 0 && peer.changedAt > 0) return true;
    const site = this.sites.of(peer);
    if (!site || site.subscriptions < Math.max(site.visitors.size, this.expected.get(site.address) ?? 1)) return false;
    // Some subscribe again without a word, so the count must do. One that has signed in will announce its start.
    return peer.up || !(peer.signedIn || peer.named || peer.brine);
  }

  private end(): void {
    this.active = false;
    this.stopPolling?.();
    for (const each of [this.awaited, this.expected, this.toldAt]) each.clear();
    for (const site of this.sites.all()) site.vouchByCount();
    this.ended();
  }
}
