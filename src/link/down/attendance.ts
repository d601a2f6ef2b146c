/** What the two ports can tell of the stock peers that are connected. */
import type { Connection } from "../../flow/connection.ts";

/** A syndic and a minion on one host are two processes with one id. */
export type Role = "minion" | "relay";

/** The request connection that a daemon keeps, as opposed to those that `salt-call` or one of its jobs opens. */
export interface Visit {
  /** It has again sent what only a subscribed daemon sends. */
  proved(): void;
  /** Whether its latest proof still counts. */
  isProven(): boolean;
  ended(reason: string): void;
}

export interface Seat {
  /** Steady time before which no caller can have been told that this subscriber is absent. Zero if none was. */
  readonly since: number;
  /** `shed` says that the master closed it on a peer that may live on. */
  ended(reason: string, shed: boolean): void;
}

export interface Attendance {
  signedIn(id: string, address: string): void;
  /** On ZeroMQ the daemon's subscription is `anonymous`. */
  visited(id: string, role: Role, address: string, anonymous: boolean): Visit;
  /** An idle connection bears this name, which proves nothing. */
  hinted(id: string, role: Role, address: string): Visit | undefined;
  /** Only a TCP subscriber proves an id. `since` is for a seat that it had before a restart in place. */
  subscribed(address: string, id: string | undefined, since?: number): Seat;
}

export const addressOf = ({ pipe: { remote } }: Connection): string => remote.replace(/:\d+$/, "");
