/**
 * Which minions a master takes on, so that it never runs out of files or passes `max_minions`. A newcomer is turned
 * away at its sign-in, before it costs a disk or RSA anything. A minion that needs no sign-in is turned away as it
 * subscribes, or as it offers a Brine link.
 */
import type { Connection } from "../../../flow/connection.ts";
import type { Context } from "../../../flow/context.ts";
import { addressOf } from "../attendance.ts";
import type { Verdict } from "../key-authority.ts";
import type { FileShares } from "./file-shares.ts";
import { Recent } from "./recent.ts";

/** How long a minion may take from its sign-in to its subscription, or to come back. */
const GRACE_MS = 30_000;
export const WARN_SHARE = 0.9;
const CURE = "raise it (LimitNOFILE= under systemd), or add a relay";
export const NEARLY_FULL = `minions have come near the limit on open files; ${CURE}`;
export const FULL = `turned minions away at the limit on open files; ${CURE}`;
export const AT_MAX_MINIONS = "turned minions away at max_minions";

interface Sighting {
  state: "up" | "down" | "unknown";
  /** Wall time at which it came or went. */
  since: number | undefined;
}

export interface SeatParts {
  presence: { readonly warming: boolean; ofMinion(id: string): Sighting; ofRelay(id: string): Sighting };
  keys: { has(id: string): boolean };
  relays: { has(id: string): boolean };
  /** Connections to the publish port, whatever they have said so far. */
  subscriptions(): number;
  links(): number;
}

/** One that is "perhaps seated" may own a subscription that has no name. It may sign in, but gets no seat. */
type Standing = "seated" | "new" | "perhaps seated" | "no room";

export class Seats {
  /** Ids that are signing in or have done so, and are yet to subscribe. */
  private readonly promised: Recent;
  /** Subscriptions have no names, so they are paired with sign-ins by address. Either may come first. */
  private readonly signedInFrom: Recent;
  private readonly subscribedFrom: Recent;

  constructor(
    private readonly context: Pick<Context, "io" | "warnings">,
    readonly shares: FileShares,
    private readonly parts: SeatParts,
    private readonly minionsMax = 0,
  ) {
    this.promised = new Recent(context.io.clock, GRACE_MS);
    this.signedInFrom = new Recent(context.io.clock, GRACE_MS);
    this.subscribedFrom = new Recent(context.io.clock, GRACE_MS);
  }

  /** How many more subscriptions could be let in. */
  get vacant(): number {
    return Math.max(0, this.shares.seats + this.shares.spareSeats - this.taken);
  }

  get figures(): { minions: number; limit: number | null } {
    return { minions: this.taken, limit: Number.isFinite(this.shares.seats) ? this.shares.seats : null };
  }

  isUp(id: string): boolean {
    const { presence } = this.parts;
    return presence.ofMinion(id).state === "up" || presence.ofRelay(id).state === "up";
  }

  /** Keeps a seat while the key is judged, and for a while after if it is accepted. Undefined if there is none. */
  async admitSignIn(id: string, address: string, judge: () => Promise<Verdict>): Promise<Verdict | undefined> {
    const standing = this.standingOf(id, address);
    if (standing === "no room") {
      this.turnedAway({ id, peer: address });
      return undefined;
    }
    if (standing === "new") this.promised.add(id);
    let verdict: Verdict | undefined;
    try {
      verdict = await judge();
    } finally {
      if (standing === "new" && verdict !== "accepted") this.promised.take(id);
    }
    if (verdict !== "accepted" || standing === "perhaps seated") return verdict;
    this.signedInFrom.add(address);
    if (standing === "new") this.warnIfNearlyFull();
    return verdict;
  }

  /** Closes a connection to the publish port that there is no seat for. */
  admitsSubscriber(connection: Connection): boolean {
    const address = addressOf(connection);
    const expected = this.signedInFrom.has(address);
    if (expected ? this.vacant === 0 : !this.hasRoom(0)) {
      this.turnedAway({ peer: address });
      connection.close("there is no room for another minion");
      return false;
    }
    if (expected) this.promised.take(this.promised.names().next().value ?? "");
    else this.subscribedFrom.add(address);
    this.warnIfNearlyFull();
    return true;
  }

  /** For a Brine peer's offer, which needs no sign-in before it. */
  admitsPeer(id: string, address: string): boolean {
    const seat = this.seatFor(id);
    if (seat === "new") this.promised.add(id);
    if (!seat) this.turnedAway({ id, peer: address });
    return seat !== undefined;
  }

  /** In stock minions, of which a Brine peer is half. */
  private get taken(): number {
    return this.parts.subscriptions() + Math.ceil(this.parts.links() / 2);
  }

  /** Here a Brine peer counts in full. */
  get atMaxMinions(): boolean {
    const { minionsMax, parts, promised } = this;
    return minionsMax > 0 && parts.subscriptions() + parts.links() + promised.size >= minionsMax;
  }

  private seatFor(id: string): "seated" | "new" | undefined {
    const { presence, relays } = this.parts;
    if (this.isUp(id) || this.promised.has(id)) return "seated";
    if (this.hasRoom(0)) return "new";
    const { since = Number.NEGATIVE_INFINITY } = presence.ofMinion(id);
    const justLeft = this.context.io.clock.now() - since < GRACE_MS;
    return (justLeft || relays.has(id)) && this.hasRoom(this.shares.spareSeats) ? "new" : undefined;
  }

  private standingOf(id: string, address: string): Standing {
    const { presence, keys } = this.parts;
    const seat = this.seatFor(id);
    if (seat) return seat;
    const doubted = presence.ofMinion(id).state === "unknown" && !presence.warming && keys.has(id);
    return doubted || this.subscribedFrom.take(address) ? "perhaps seated" : "no room";
  }

  private hasRoom(spareSeats: number): boolean {
    const { taken, promised, shares } = this;
    const fits = (): boolean => taken + promised.size < shares.seats + spareSeats && !this.atMaxMinions;
    // A promise is kept by a subscription, which a Brine peer never makes.
    if (!fits()) for (const id of promised.names()) if (this.isUp(id)) promised.take(id);
    return fits();
  }

  private turnedAway(details: object): void {
    if (this.atMaxMinions) this.context.warnings.add(AT_MAX_MINIONS, { ...details, max_minions: this.minionsMax });
    else this.warn(FULL, details);
  }

  private warnIfNearlyFull(): void {
    if (this.taken >= WARN_SHARE * this.shares.seats) this.warn(NEARLY_FULL);
  }

  private warn(message: string, details?: object): void {
    const { seats, limit } = this.shares;
    this.context.warnings.add(message, { ...details, minions: this.taken, minions_max: seats, files_max: limit });
  }
}
