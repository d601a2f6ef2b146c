import { showFinger } from "../finger.ts";
import type { KeyState } from "../key-folders.ts";
import type { Whereabouts } from "../presence/presence.ts";
import type { Branch } from "./branch.ts";
import { type Entry, KEY_STATES, type Presence, type RelayFacts, reportsItself } from "./entry.ts";
import { allowedEntry, emptyPlace, type Place } from "./listing.ts";

export interface LowerKey {
  id: string;
  state: KeyState;
  /** SHA-256, as `brine key -f` shows it. Empty until the relay has read the key. */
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
  /** Whether it reports, and all that it and the relays on the way had has arrived, now or before a link went down. */
  readonly complete: boolean;
  /** As the master above it last said. Unknown while that master is unreachable. */
  readonly link: Whereabouts;
  /** How many keys that are not accepted it has beyond those in `keys`. */
  readonly unlisted: number;
  /** Its accepted minions. A relay is among them only if a minion shares its id. */
  has(id: string): boolean;
  ids(): Iterable<string>;
  /** As it last said. */
  whereaboutsOf(id: string): Whereabouts;
  /** In every state, relays' too. */
  keys(): Iterable<LowerKey>;
}

/** A master of the tree, this one or a lower one. */
export interface Level {
  readonly path: readonly string[];
  readonly unlisted: number;
  listed(): Iterable<string>;
  entryOf(id: string): Entry | undefined;
}

const UNKNOWN: Whereabouts = { state: "unknown", since: undefined, cause: undefined };
const NOWHERE = emptyPlace();

const whereabouts = (presence: Presence | undefined): Whereabouts => ({ ...UNKNOWN, ...presence });

/** A view of the map, for one use. */
export class MappedRelay implements LowerRelay, Level {
  readonly reports: boolean;
  readonly current: boolean;
  readonly complete: boolean;
  readonly link: Whereabouts;
  /** The highest relay on the way, perhaps this one, whose reports do not arrive now. */
  readonly gap: MappedRelay | undefined;
  private readonly place: Place;

  constructor(
    private readonly branch: Branch,
    readonly path: readonly string[],
    readonly facts: RelayFacts,
    above?: MappedRelay,
  ) {
    this.reports = reportsItself(facts) && branch.keeps(path);
    this.current = this.reports && facts.settled && (above?.current ?? true);
    this.complete = this.reports && facts.complete === true && !facts.cut && (above?.complete ?? true);
    this.gap = above?.gap ?? (this.reports && facts.heard ? undefined : this);
    this.link = above?.gap ? { ...UNKNOWN, cause: `${above.gap.path.at(-1)} is unreachable` } : whereabouts(facts.link);
    this.place = branch.listing.places.get(path.join("/")) ?? NOWHERE;
  }

  get unlisted(): number {
    return this.facts.unlisted;
  }

  /** The minions that it lists, and that the branch's first relay may not speak for. */
  get barred(): number {
    const { barred, entries } = this.place;
    return barred.values().reduce((sum, id) => sum + (entries.get(id)?.minion ? 1 : 0), 0);
  }

  /** This one, and then all below it. */
  withLower(): [MappedRelay, ...MappedRelay[]] {
    const { branch, path, place } = this;
    const lower = [...(this.reports ? place.relays : [])].flatMap((id) => {
      const facts = place.entries.get(id)?.relay;
      return facts ? new MappedRelay(branch, [...path, id], facts, this).withLower() : [];
    });
    return [this, ...lower];
  }

  listed(): Iterable<string> {
    return this.place.entries.keys();
  }

  entryOf(id: string): Entry | undefined {
    return allowedEntry(this.place, id);
  }

  has(id: string): boolean {
    return this.entryOf(id)?.minion !== undefined;
  }

  *ids(): Generator<string> {
    const { entries, barred } = this.place;
    for (const [id, { minion }] of entries) if (minion && !barred.has(id)) yield id;
  }

  whereaboutsOf(id: string): Whereabouts {
    return this.reports ? whereabouts(this.entryOf(id)?.minion) : UNKNOWN;
  }

  *keys(): Generator<LowerKey> {
    for (const id of this.listed()) {
      // An operator must be able to find a rival key, even one that the relay may not speak for.
      const entry = this.branch.disputed(id) ? this.place.entries.get(id) : this.entryOf(id);
      for (const state of KEY_STATES) {
        const finger = entry?.[state];
        if (finger === undefined) continue;
        // Spelling one out costs more than all the rest, and most are passed over.
        yield {
          id,
          state,
          get finger() {
            return showFinger(finger);
          },
        };
      }
    }
  }
}
