/** Every address that stock peers are at, and whether a stranger at any of them can be a given peer. */
import type { Clock } from "../../io/io.ts";
import type { Peer } from "./peer.ts";
import { Site, type SiteWatcher } from "./site.ts";

export interface Doubts {
  doubted(peers: ReadonlySet<Peer>): void;
  doubtedAll(): void;
}

export class Sites implements SiteWatcher {
  private readonly byAddress = new Map<string, Site>();
  private readonly withStrangers = new Set<Site>();
  private readonly foreign = new Set<Site>();
  /** Steady time at which the latest stranger from elsewhere came. */
  private foreignAt = 0;
  /** Peers whose subscription may be at another address, as behind a pool of them. Any stranger can be theirs. */
  private adrift = new Set<Peer>();

  constructor(
    private readonly clock: Clock,
    private readonly doubts: Doubts,
  ) {}

  at(address: string): Site {
    return this.byAddress.getOrInsertComputed(address, () => new Site(address, this.clock, this));
  }

  of({ address }: Peer): Site | undefined {
    return address === undefined ? undefined : this.byAddress.get(address);
  }

  all(): MapIterator<Site> {
    return this.byAddress.values();
  }

  /** Gives the subscription's number at that site. */
  subscribe(site: Site, guest: boolean): number {
    const number = site.subscribed(guest);
    if (site.foreign) this.foreignCame();
    return number;
  }

  suspects(peer: Peer): boolean {
    // Before this run, even a Brine peer may have been swapped for a stock one that now subscribes in silence.
    if (this.foreign.size > 0 && (peer.onlyBrine ? peer.changedAt === 0 : this.foreignAt >= peer.changedAt))
      return true;
    return this.adrift.has(peer) || (this.of(peer)?.suspects(peer) ?? false);
  }

  /** Its daemon's last request connection has closed. */
  leave(peer: Peer): void {
    const site = this.of(peer);
    if (!site?.served) this.castOff(peer);
    site?.leave(peer);
  }

  move(peer: Peer, address: string): void {
    if (peer.address === address) return;
    const site = this.of(peer);
    site?.leave(peer);
    if (site?.suspects(peer)) this.castOff(peer);
    site?.setResident(peer, false);
    peer.address = address;
  }

  /** Any stranger may be this peer, until there is none. */
  castOff(peer: Peer): void {
    if (this.withStrangers.size > 0) this.adrift.add(peer);
  }

  setResident(peer: Peer, resident: boolean): void {
    if (!resident) this.adrift.delete(peer);
    (resident && peer.address !== undefined ? this.at(peer.address) : this.of(peer))?.setResident(peer, resident);
  }

  doubted(peers: ReadonlySet<Peer>): void {
    this.doubts.doubted(peers);
  }

  recount(site: Site): void {
    if (site.strangers > 0) this.withStrangers.add(site);
    else this.withStrangers.delete(site);
    if (this.withStrangers.size === 0 && this.adrift.size > 0) {
      this.doubts.doubted(this.adrift);
      this.adrift = new Set();
    }

    if (site.foreign && !this.foreign.has(site)) {
      this.foreign.add(site);
      this.foreignCame();
    } else if (!site.foreign && this.foreign.delete(site) && this.foreign.size === 0) this.doubts.doubtedAll();

    if (!site.empty) return;
    site.close();
    this.byAddress.delete(site.address);
  }

  private foreignCame(): void {
    this.foreignAt = this.clock.steady();
    this.doubts.doubtedAll();
  }
}
