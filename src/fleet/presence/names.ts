/** The TCP subscriptions that have proved an id. They name no role, so where two daemons share it, requests must tell. */
import type { Clock } from "../../io/io.ts";
import type { Role } from "../../link/down/attendance.ts";
import { PAIRING_MS } from "./site.ts";

interface Name {
  subscriptions: number;
  /** The role that proved itself last, unless a subscription has closed since. */
  proved: Role | undefined;
  /** Steady times at which a subscription, and each role's request connection, last closed. */
  closedAt: number;
  leftAt: Partial<Record<Role, number>>;
}

export class Names {
  private readonly byId = new Map<string, Name>();

  constructor(private readonly clock: Clock) {}

  has(id: string): boolean {
    return this.byId.has(id);
  }

  /** Whether the only subscription is surely that of the other role, given that the other is running. */
  excludes(id: string, role: Role): boolean {
    const name = this.byId.get(id);
    if (name?.subscriptions !== 1) return false;
    const endedWhole = Math.abs(name.closedAt - (name.leftAt[role] ?? Number.POSITIVE_INFINITY)) < PAIRING_MS;
    return name.proved === undefined ? endedWhole : name.proved !== role;
  }

  trusts(id: string, role: Role): boolean {
    return this.byId.get(id)?.proved === role;
  }

  subscribed(id: string): void {
    const name = this.byId.getOrInsert(id, { subscriptions: 0, proved: undefined, closedAt: 0, leftAt: {} });
    name.subscriptions++;
    name.leftAt = {};
  }

  /** `alone` says that its daemon may live on. */
  unsubscribed(id: string, alone: boolean): void {
    const name = this.byId.get(id);
    if (!name || --name.subscriptions === 0) this.byId.delete(id);
    else Object.assign(name, { proved: undefined, closedAt: alone ? 0 : this.clock.steady() });
  }

  /** Says whether that is news. */
  proved(id: string, role: Role): boolean {
    const name = this.byId.get(id);
    if (!name || name.proved === role) return false;
    name.proved = role;
    return true;
  }

  left(id: string, role: Role): void {
    const name = this.byId.get(id);
    if (name) name.leftAt[role] = this.clock.steady();
  }
}
