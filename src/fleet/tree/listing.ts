import { type Entry, splitName } from "./entry.ts";

export const BRANCH_ENTRIES_MAX = 250_000;
export const BRANCH_RELAYS_MAX = 2000;

/** The entries of one master. */
export interface Place {
  readonly entries: Map<string, Entry>;
  readonly relays: Set<string>;
  /** Ids that the branch's relay may not speak for. They are kept unused, since that can change. */
  readonly barred: Set<string>;
}

export const emptyPlace = (): Place => ({ entries: new Map(), relays: new Set(), barred: new Set() });

/** The entries of one branch, by their names. */
export class Listing {
  readonly places = new Map<string, Place>();
  /** Whether an entry has been left out for lack of room. */
  cut = false;
  private entries = 0;
  private relays = 0;

  constructor(private readonly speaksFor: (id: string) => boolean) {}

  get(name: string): Entry | undefined {
    const [place, id] = splitName(name);
    return this.places.get(place)?.entries.get(id);
  }

  /** As others may see it. */
  allowed(name: string): Entry | undefined {
    const [place, id] = splitName(name);
    const found = this.places.get(place);
    return found && allowedEntry(found, id);
  }

  *names(): Generator<string> {
    for (const [place, { entries }] of this.places) for (const id of entries.keys()) yield `${place}/${id}`;
  }

  /** Says whether that changed anything. */
  put(name: string, entry: Entry | undefined): boolean {
    const [at, id] = splitName(name);
    const place = this.places.get(at) ?? emptyPlace();
    const old = place.entries.get(id);
    if (Bun.deepEquals(old, entry)) return false;
    const entries = this.entries + Number(entry !== undefined) - Number(old !== undefined);
    const relays = this.relays + Number(entry?.relay !== undefined) - Number(old?.relay !== undefined);
    const opens = place.entries.size === 0 && this.places.size > BRANCH_RELAYS_MAX;
    if (entries > BRANCH_ENTRIES_MAX || relays > BRANCH_RELAYS_MAX || opens) {
      this.cut = true;
      return false;
    }
    this.entries = entries;
    this.relays = relays;
    if (entry) place.entries.set(id, entry);
    else place.entries.delete(id);
    include(place.relays, id, entry?.relay !== undefined);
    include(place.barred, id, entry !== undefined && !this.speaksFor(id));
    if (place.entries.size > 0) this.places.set(at, place);
    else this.places.delete(at);
    return true;
  }

  /** For an id that the relay may have gained or lost the right to speak for. Gives the names that it changed. */
  rejudge(id: string): string[] {
    const changed: string[] = [];
    for (const [at, { entries, barred }] of this.places) {
      if (!entries.has(id) || barred.has(id) !== this.speaksFor(id)) continue;
      include(barred, id, !barred.has(id));
      changed.push(`${at}/${id}`);
    }
    return changed;
  }
}

/** A relay is kept even if its id is barred, or the minions behind it would be hidden. */
export function allowedEntry({ entries, barred }: Place, id: string): Entry | undefined {
  const entry = entries.get(id);
  return barred.has(id) ? entry?.relay && { relay: entry.relay } : entry;
}

function include(ids: Set<string>, id: string, wanted: boolean): void {
  if (wanted) ids.add(id);
  else ids.delete(id);
}
