import type { Role } from "../../link/down/attendance.ts";

export const NEVER_CONNECTED = "never connected";

/** One id in one role. */
export class Peer {
  up = false;
  /** Wall time at which it came or went. */
  since: number | undefined;
  /** Why it went. */
  cause: string | undefined = NEVER_CONNECTED;
  /** Whether it was Brine when it was last up. */
  brine: boolean | undefined;
  /** Where it was last heard from. */
  address: string | undefined;
  /** Whether its subscription said who it is, when it was last up. */
  named = false;
  /** Whether it has been down since it was last up, so that a restarted master need not wait for it. */
  gone = true;
  /** Steady time at which it came or went. Zero if that was before this run. */
  changedAt = 0;
  /** Whether it has signed in since it was last up, in this run or an earlier. It may then be any software. */
  signedIn: "now" | "earlier" | false = false;
  /** Its Brine links, one for each store. */
  links = 0;
  /** The request connections that its daemon keeps, by what its subscription is like. */
  readonly visits = { anonymous: 0, named: 0 };

  constructor(
    readonly id: string,
    readonly role: Role,
  ) {}

  get visiting(): boolean {
    return this.visits.anonymous + this.visits.named > 0;
  }

  /** Whether it can be here only by a Brine link. */
  get onlyBrine(): boolean {
    return (this.links > 0 || (this.brine === true && !this.signedIn)) && !this.visiting;
  }
}
