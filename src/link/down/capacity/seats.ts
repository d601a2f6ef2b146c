/**
 * Which minions a master takes on, so that it never runs out of files. A newcomer is turned away at its sign-in,
 * before it costs a disk or RSA anything. A minion that needs no sign-in is turned away as it subscribes.
 */
import type { Connection } from "../../../flow/connection.ts";
import type { Context } from "../../../flow/context.ts";
import { addressOf } from "../attendance.ts";
import type { FileShares } from "./file-shares.ts";
import { Recent } from "./recent.ts";

/** How long a minion may take from its sign-in to its subscription, or to come back. */
const GRACE_MS = 30_000;
const WARN_SHARE = 0.9;
const CURE = "raise it (LimitNOFILE= under systemd), or add a relay";
export const NEARLY_FULL = `minions have come near the limit on open files; ${CURE}`;
export const FULL = `turned minions away at the limit on open files; ${CURE}`;

interface Sighting {
  state: "up" | "down" | "unknown";
  /** Wall time at which it came or went. */
  since: number | undefined;
}

export interface SeatParts {
  presence: { ofMinion(id: string): Sighting; ofRelay(id: string): Sighting };
  relays: { has(id: string): boolean };
  /** Connections to the publish port, whatever they have said so far. */
  subscriptions(): number;
  links(): number;
}

export class Seats {
  /** Ids that have signed in, and are yet to subscribe. */
  private readonly promised: Recent;
  /** Subscriptions have no names, so they are paired with sign-ins by address. Either may come first. */
  private readonly signedInFrom: Recent;
  private readonly subscribedFrom: Recent;

  constructor(
    private readonly context: Pick<Context, "io" | "warnings">,
    readonly shares: FileShares,
    private readonly parts: SeatParts,
  ) {
    this.promised = new Recent(context.io.clock, GRACE_MS);
    this.signedInFrom = new Recent(context.io.clock, GRACE_MS);
    this.subscribedFrom = new Recent(context.io.clock, GRACE_MS);
  }

  get taken(): number {
    return this.parts.subscriptions() + Math.ceil(this.parts.links() / 2);
  }

  /** How many more subscriptions could be let in. */
  get vacant(): number {
    return Math.max(0, this.shares.seats + this.shares.spareSeats - this.taken);
  }

  /** In stock minions, of which a Brine peer is half. */
  get figures(): { minions: number; limit: number | null } {
    return { minions: this.taken, limit: Number.isFinite(this.shares.seats) ? this.shares.seats : null };
  }

  isUp(id: string): boolean {
    const { presence } = this.parts;
    return presence.ofMinion(id).state === "up" || presence.ofRelay(id).state === "up";
  }

  admitsSignIn(id: string, address: string): boolean {
    const { seats, spareSeats } = this.shares;
    if (this.taken + this.promised.size < seats || this.isUp(id) || this.promised.has(id)) return true;
    // A Brine peer never subscribes.
    for (const other of this.promised.names()) if (this.isUp(other)) this.promised.take(other);
    const favoured = this.parts.relays.has(id) || this.wasJustHere(id) || this.subscribedFrom.take(address);
    if (this.taken + this.promised.size < seats + (favoured ? spareSeats : 0)) return true;
    this.warn(FULL, { id, peer: address });
    return false;
  }

  /** Call once its key is found accepted. */
  signedIn(id: string, address: string): void {
    if (!Number.isFinite(this.shares.seats)) return;
    this.signedInFrom.add(address);
    if (this.isUp(id)) return;
    this.promised.add(id);
    this.warnIfNearlyFull();
  }

  /** Closes a connection to the publish port that there is no seat for. */
  admitsSubscriber(connection: Connection): boolean {
    if (!Number.isFinite(this.shares.seats)) return true;
    const address = addressOf(connection);
    const expected = this.signedInFrom.has(address);
    if (expected ? this.vacant === 0 : this.taken + this.promised.size >= this.shares.seats) {
      this.warn(FULL, { peer: address });
      connection.close("there is no room for another minion");
      return false;
    }
    if (expected) {
      const [oldest = ""] = this.promised.names();
      this.promised.take(oldest);
    } else {
      this.subscribedFrom.add(address);
      this.warnIfNearlyFull();
    }
    return true;
  }

  private wasJustHere(id: string): boolean {
    const { state, since } = this.parts.presence.ofMinion(id);
    return since !== undefined && (state === "unknown" || this.context.io.clock.now() - since < GRACE_MS);
  }

  private warnIfNearlyFull(): void {
    if (this.taken >= WARN_SHARE * this.shares.seats) this.warn(NEARLY_FULL);
  }

  private warn(message: string, details?: object): void {
    const { seats, limit } = this.shares;
    this.context.warnings.add(message, { ...details, minions: this.taken, minions_max: seats, files_max: limit });
  }
}
