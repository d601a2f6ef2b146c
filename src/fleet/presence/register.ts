/** The peers, and what their connections say of each. */
import type { Clock } from "../../io/io.ts";
import type { Role } from "../../link/down/attendance.ts";
import { Names } from "./names.ts";
import { Peer } from "./peer.ts";
import type { Sites } from "./sites.ts";

export const ROLES = ["minion", "relay"] as const;

export interface KnownRelays {
  has(id: string): boolean;
  isMinion(id: string): boolean;
}

export class Register {
  private readonly peers = { minion: new Map<string, Peer>(), relay: new Map<string, Peer>() };
  readonly names: Names;
  /** Those that were up before a restart in place, and stay so until their connections have been claimed. */
  readonly presumed = new Set<Peer>();

  constructor(
    private readonly clock: Clock,
    readonly sites: Sites,
    private readonly relays: KnownRelays,
    private readonly changed: (id: string) => void,
  ) {
    this.names = new Names(clock);
  }

  find(id: string, role: Role): Peer | undefined {
    return this.peers[role].get(id);
  }

  peer(id: string, role: Role): Peer {
    return this.peers[role].getOrInsertComputed(id, () => new Peer(id, role));
  }

  all(): Peer[] {
    return ROLES.flatMap((role) => [...this.peers[role].values()]);
  }

  /** The roles in which an id may be connecting. */
  rolesOf(id: string): Peer[] {
    return ROLES.filter((role) => role === "minion" || this.relays.has(id)).map((role) => this.peer(id, role));
  }

  /** Whether a peer that is not up may yet get a job that goes out now. Says why. */
  doubtAbout(peer: Peer): string | undefined {
    if (peer.visits.anonymous > 0) return "it is running, but no subscription comes from its address";
    if (this.ownsNamed(peer) !== "no") return "a process with its id has subscribed, and not yet said what it is";
    return this.sites.suspects(peer) ? "a subscriber that has not said who it is may be this one" : undefined;
  }

  /** Call after any change to an id's connections. `cause` is for a role that is no longer up. */
  refresh(id: string, cause?: string): void {
    for (const role of ROLES) {
      const peer = this.find(id, role);
      if (peer) this.refreshPeer(peer, cause);
    }
    this.changed(id);
  }

  /** One that is still connected stays, since its subscription would be a stranger otherwise. */
  remove(peer: Peer): void {
    if (peer.links > 0 || peer.visiting || this.names.has(peer.id)) return;
    this.sites.setResident(peer, false);
    this.peers[peer.role].delete(peer.id);
  }

  private refreshPeer(peer: Peer, cause: string | undefined): void {
    const linked = peer.links > 0;
    const named = this.ownsNamed(peer) === "yes";
    const up = linked || named || (peer.visits.anonymous > 0 && (this.sites.of(peer)?.subscriptions ?? 0) > 0);
    if (!up && this.presumed.has(peer)) return;
    if (up !== peer.up) {
      peer.up = up;
      peer.since = Math.floor(this.clock.now());
      peer.cause = up ? undefined : (cause ?? "its subscription is another's");
      peer.changedAt = this.clock.steady();
      peer.signedIn = false;
    }
    if (up) {
      peer.gone = false;
      peer.brine = linked;
      peer.named = named;
    }
    this.sites.setResident(peer, peer.visits.anonymous > 0 || !(up || peer.onlyBrine));
  }

  private ownsNamed(peer: Peer): "yes" | "maybe" | "no" {
    const { id, role } = peer;
    if (!this.names.has(id)) return "no";
    const other = this.find(id, role === "minion" ? "relay" : "minion");
    const otherExists = other?.visiting || (role === "minion" ? this.relays.has(id) : this.relays.isMinion(id));
    if (peer.visits.named > 0) return "yes";
    if (otherExists && peer.onlyBrine) return "no";
    // After a sign-in it may be `salt-call`, until a start event shows otherwise.
    if (!otherExists || other?.onlyBrine) return peer.signedIn ? "maybe" : "yes";
    return other?.visits.named && this.names.excludes(id, role) ? "no" : "maybe";
  }
}
