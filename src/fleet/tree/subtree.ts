import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import type { Store } from "../../store/store.ts";
import type { KeyState } from "../key-folders.ts";
import type { Keys } from "../keys.ts";
import type { Presence, Whereabouts } from "../presence/presence.ts";
import type { Relays } from "../relays.ts";

export interface LowerKey {
  id: string;
  state: KeyState;
  /** SHA-256, as `brine key -f` shows it. */
  finger: string;
}

/** A relay at any depth, with the minions that sign in to it. */
export interface LowerRelay {
  /** The relays on the way from here, and then this one. */
  readonly path: readonly string[];
  /** False for a stock relay or an older Brine, whose minions are known only from what it has sent. */
  readonly reports: boolean;
  /** Whether it reports, every link on the way is up, and what they had to tell has arrived. */
  readonly current: boolean;
  /** As the master above it last said. */
  readonly link: Whereabouts;
  /** Its accepted minions. A relay is among them only if a minion shares its id. */
  has(id: string): boolean;
  ids(): Iterable<string>;
  /** As it last said. */
  whereaboutsOf(id: string): Whereabouts;
  /** In every state, relays' too. */
  keys(): Iterable<LowerKey>;
}

export interface SubtreeParts {
  store: Store;
  keys: Keys;
  relays: Relays;
  presence: Presence;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

/** Who is below this master's relays. */
export class Subtree {
  private constructor(private readonly parts: SubtreeParts) {}

  static async open(_context: Context, _settings: MasterSettings, parts: SubtreeParts): Promise<Subtree> {
    return new Subtree(parts);
  }

  /** For each accepted relay directly below: that relay first, and then those below it. */
  branches(): Map<string, [LowerRelay, ...LowerRelay[]]> {
    const { relays, presence } = this.parts;
    const opaque = (id: string): LowerRelay => ({
      path: [id],
      reports: false,
      current: false,
      link: presence.ofRelay(id),
      has: () => false,
      ids: () => [],
      whereaboutsOf: () => ({ state: "unknown", since: undefined, cause: undefined }),
      keys: () => [],
    });
    return new Map([...relays.accepted("brine"), ...relays.accepted("stock")].map((id) => [id, [opaque(id)]]));
  }

  /** A relay has announced these minions or returned for them. It matters only for one that does not report. */
  sawBehind(_relay: string, _ids: Iterable<string>): void {}

  joined(_peer: BrinePeer): Membership {
    return { left() {} };
  }
}
