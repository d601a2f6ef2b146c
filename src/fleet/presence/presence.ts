import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import type { Store } from "../../store/store.ts";
import type { Keys } from "../keys.ts";
import type { Relays } from "../relays.ts";

export interface Whereabouts {
  /** "down" is sure: a job that goes out now does not reach it. */
  state: "up" | "down" | "unknown";
  /** Wall time at which it came or went. Undefined if it was never seen. */
  since: number | undefined;
  /** Why a peer that is not up went, or cannot be told. */
  cause: string | undefined;
  /** Whether it was Brine when it was last seen. */
  brine?: boolean | undefined;
}

const UNKNOWN: Whereabouts = { state: "unknown", since: undefined, cause: undefined };

/** Which of the peers that sign in here are connected. A relay and a minion on one host share an id. */
export class Presence {
  static async open(context: Context, _settings: MasterSettings, _parts: { store: Store; keys: Keys; relays: Relays }) {
    return new Presence(context, context.io.clock.steady() + 12_000);
  }

  private constructor(
    private readonly context: Context,
    private readonly warmUntil: number,
  ) {}

  /** Whether the daemon has just started, and peers that were here before may be on their way back. */
  get warming(): boolean {
    return this.context.io.clock.steady() < this.warmUntil;
  }

  ofMinion(_id: string): Whereabouts {
    return UNKNOWN;
  }

  ofRelay(_id: string): Whereabouts {
    return UNKNOWN;
  }

  /** Calls `changed` soon after an id's whereabouts have changed, in either role. */
  watch(_changed: (id: string) => void): void {}

  joined(_peer: BrinePeer): Membership {
    return { left() {} };
  }
}
