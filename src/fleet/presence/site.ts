/**
 * The anonymous subscriptions from one address, and who can own them.
 *
 * A daemon that proves itself on its request connection vouches for one subscription. Any others are strangers.
 * A process that ends closes both of its connections, in either order, so two such closes soon after each other are
 * taken as a pair. After a subscription that closed alone nobody knows whose it was, and all must vouch again,
 * unless it came after they vouched. So it is with `salt-call`, which signs in and subscribes for a second.
 */
import type { Cancel, Clock } from "../../io/io.ts";
import type { Peer } from "./peer.ts";

/** Longer than a round of pings takes. */
export const PAIRING_MS = 3000;

export interface SiteWatcher {
  /** What can be said of these may have changed. */
  doubted(peers: ReadonlySet<Peer>): void;
  recount(site: Site): void;
}

export class Site {
  subscriptions = 0;
  /** Those last heard from here that may subscribe without a name. */
  private readonly residents = new Set<Peer>();
  /** The residents whose request connection is open. */
  readonly visitors = new Set<Peer>();
  private readonly vouchers = new Set<Peer>();
  /** Subscriptions are numbered. None after `vouchedFor` can be a voucher's. */
  private latest = 0;
  private vouchedFor = 0;
  /** The strangers that came as second processes of peers that are here. */
  private readonly guests = new Set<number>();
  /** Steady time since which there have been no strangers. Until a close that may follow has come, it proves nothing. */
  private calmSince: number | undefined = 0;
  /** Visitors that have left since the last lasting calm. */
  private leavers = new Set<Peer>();
  /** Whether a subscription has come since then, which may be any resident's. */
  private newcomer = false;
  private readonly unpaired = { subscriptions: 0, visitors: 0 };
  private cancelPairing: Cancel | undefined;

  constructor(
    readonly address: string,
    private readonly clock: Clock,
    private readonly watcher: SiteWatcher,
  ) {}

  get strangers(): number {
    return Math.min(this.subscriptions, this.subscriptions + this.unpaired.subscriptions - this.vouchers.size);
  }

  /** Whether a stranger must be from elsewhere, since the residents are too few. */
  get foreign(): boolean {
    const known = this.residents.size + this.guests.size;
    return this.strangers > 0 && this.newcomer && this.subscriptions > known;
  }

  /** Whether a visitor that leaves now can have had its subscription here. */
  get served(): boolean {
    return this.subscriptions + this.unpaired.subscriptions > 0;
  }

  get empty(): boolean {
    return this.subscriptions + this.residents.size + this.visitors.size === 0;
  }

  suspects(peer: Peer): boolean {
    return this.strangers > 0 && this.suspected.has(peer);
  }

  trusts(peer: Peer): boolean {
    return this.vouchers.has(peer);
  }

  setResident(peer: Peer, resident: boolean): void {
    if (this.residents.has(peer) === resident) return;
    if (resident) this.residents.add(peer);
    else for (const peers of [this.residents, this.leavers]) peers.delete(peer);
    this.watcher.recount(this);
  }

  /** Gives its number. */
  subscribed(guest: boolean): number {
    const number = ++this.latest;
    this.forgetIfCalm();
    if (guest) this.guests.add(number);
    this.subscriptions++;
    if (!this.newcomer) this.watcher.doubted(this.residents);
    this.newcomer = true;
    this.balance();
    return number;
  }

  unsubscribed(number: number, alone: boolean): void {
    this.subscriptions--;
    this.guests.delete(number);
    if (number <= this.vouchedFor) {
      if (alone) this.distrust();
      else if (this.unpaired.visitors > 0) this.unpaired.visitors--;
      else this.unpaired.subscriptions++;
    }
    this.balance();
  }

  vouch(peer: Peer): void {
    if (this.vouchers.has(peer) || this.strangers === 0) return;
    this.vouchers.add(peer);
    this.vouchedFor = this.latest;
    this.balance();
  }

  /** For visitors that only hinted at their names: an exact count speaks for them, if nobody else is expected. */
  vouchByCount(): void {
    if (this.strangers === 0 || this.subscriptions !== this.visitors.size) return;
    const expected = this.residents.values().filter((peer) => peer.signedIn === "now" || !peer.gone);
    if (expected.some((peer) => !this.visitors.has(peer))) return;
    for (const peer of this.visitors) this.vouch(peer);
  }

  leave(peer: Peer): void {
    if (!this.visitors.delete(peer)) return;
    this.forgetIfCalm();
    this.vouchers.delete(peer);
    this.leavers.add(peer);
    if (this.unpaired.subscriptions > 0) this.unpaired.subscriptions--;
    else this.unpaired.visitors++;
    this.balance();
  }

  /** Ends its timer. */
  close(): void {
    this.cancelPairing?.();
    this.cancelPairing = undefined;
  }

  private get suspected(): ReadonlySet<Peer> {
    return this.newcomer ? this.residents : this.leavers;
  }

  private forgetIfCalm(): void {
    if (this.calmSince === undefined || this.clock.steady() < this.calmSince + PAIRING_MS) return;
    this.newcomer = false;
    this.guests.clear();
    this.leavers = new Set();
  }

  private distrust(): void {
    this.forgetIfCalm();
    this.vouchers.clear();
    this.unpaired.subscriptions = 0;
    this.unpaired.visitors = 0;
  }

  private endPairing(): void {
    if (this.unpaired.subscriptions > 0) this.distrust();
    this.unpaired.visitors = 0;
    this.balance();
  }

  private balance(): void {
    // More have vouched than can be right, so a pair was none.
    if (this.strangers < 0) this.distrust();
    if (this.unpaired.subscriptions + this.unpaired.visitors === 0) this.close();
    else this.cancelPairing ??= this.clock.after(PAIRING_MS, () => this.endPairing());

    const calm = this.strangers === 0;
    if (calm !== (this.calmSince !== undefined)) {
      this.calmSince = calm ? this.clock.steady() : undefined;
      this.watcher.doubted(this.suspected);
    }
    this.watcher.recount(this);
  }
}
