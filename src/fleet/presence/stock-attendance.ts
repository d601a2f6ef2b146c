/** Enters what the two ports see of stock peers in the register. */
import type { Context } from "../../flow/context.ts";
import type { Attendance, Role, Seat, Visit } from "../../link/down/attendance.ts";
import { Guests } from "./guests.ts";
import type { Peer } from "./peer.ts";
import type { Register } from "./register.ts";
import type { Site } from "./site.ts";
import type { Warming } from "./warming.ts";

export class StockAttendance implements Attendance {
  private readonly guests: Guests;

  constructor(
    private readonly context: Pick<Context, "io" | "life">,
    private readonly register: Register,
    private readonly warming: Warming,
    private readonly keys: { has(id: string): boolean },
  ) {
    this.guests = new Guests(context.io.clock);
  }

  signedIn(id: string, address: string): void {
    const peers = this.register.rolesOf(id);
    if (peers.every((peer) => peer.up || peer.visiting)) this.guests.expect(address);
    for (const peer of peers) {
      if (peer.up || peer.visiting) continue;
      this.warming.signingIn(peer, address);
      peer.signedIn = "now";
      this.register.sites.move(peer, address);
    }
    this.register.refresh(id);
  }

  visited(id: string, role: Role, address: string, anonymous: boolean): Visit {
    return this.visit(this.register.peer(id, role), address, anonymous ? "anonymous" : "named");
  }

  /** A name is believed only where its peer was before. From elsewhere it makes a stranger there a suspect. */
  hinted(id: string, role: Role, address: string): Visit | undefined {
    const { register, keys } = this;
    const peer = register.peer(id, role);
    if (peer.up || peer.visiting) return undefined;
    const expected = peer.address === undefined ? this.warming.active : peer.address === address;
    if (keys.has(id) && (peer.signedIn || !expected)) {
      this.signedIn(id, address);
      return undefined;
    }
    // Its subscription may have come first, and ended the warming.
    const late = !peer.gone && !this.warming.active;
    // Even one whose key was deleted owns a subscription.
    const visit = this.visit(peer, address, "anonymous");
    if (late) register.sites.of(peer)?.vouchByCount();
    return {
      ...visit,
      ended(reason) {
        visit.ended(reason);
        if (!keys.has(id)) register.remove(peer);
      },
    };
  }

  subscribed(address: string, id: string | undefined, kept?: number): Seat {
    const since = kept ?? (this.warming.toldNobodyAt(address) ? 0 : this.context.io.clock.steady());
    const ended = id === undefined ? this.seatStranger(address) : this.seatNamed(address, id);
    return { since, ended: (reason, shed) => this.context.life.stopping || ended(reason, shed) };
  }

  private seatNamed(address: string, id: string): Seat["ended"] {
    const { register } = this;
    for (const peer of register.rolesOf(id)) if (!peer.visiting) register.sites.move(peer, address);
    register.names.subscribed(id);
    register.refresh(id);
    return (reason, shed) => {
      register.names.unsubscribed(id, shed);
      register.refresh(id, reason);
    };
  }

  private seatStranger(address: string): Seat["ended"] {
    const site = this.register.sites.at(address);
    const number = this.register.sites.subscribe(site, this.guests.arrived(address));
    if (site.subscriptions === 1) this.refreshVisitors(site);
    return (reason, shed) => {
      site.unsubscribed(number, shed);
      if (site.subscriptions === 0) this.refreshVisitors(site, reason);
    };
  }

  private refreshVisitors(site: Site, cause?: string): void {
    for (const { id } of site.visitors) this.register.refresh(id, cause);
  }

  private visit(peer: Peer, address: string, kind: keyof Peer["visits"]): Visit {
    const { register } = this;
    const { sites, names } = register;
    const arrive = (): void => {
      sites.move(peer, address);
      if (peer.visits.anonymous > 0) sites.at(address).visitors.add(peer);
      register.refresh(peer.id, "it has moved to another address");
    };
    peer.visits[kind]++;
    arrive();
    return {
      proved: () => {
        if (peer.address !== address) arrive();
        if (kind === "anonymous") sites.at(address).vouch(peer);
        else if (names.proved(peer.id, peer.role)) register.refresh(peer.id);
      },
      isProven: () => (kind === "anonymous" ? sites.of(peer)?.trusts(peer) === true : names.trusts(peer.id, peer.role)),
      ended: (reason) => {
        if (this.context.life.stopping) return;
        peer.visits[kind]--;
        if (kind === "named") names.left(peer.id, peer.role);
        else if (peer.visits.anonymous === 0) sites.leave(peer);
        register.refresh(peer.id, reason);
      },
    };
  }
}
