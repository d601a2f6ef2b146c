/** What each key has been seen to be. A minion on a relay's host shares its id and key, and may have come first. */
import type { Context } from "../flow/context.ts";
import type { Pump } from "../flow/pump.ts";
import { allRecords } from "../store/all-records.ts";
import type { Store } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";
import type { Keys } from "./keys.ts";

const RELAYS_VALUE = "relays";
const MINION_RECORDS = "seen as minion";
const RECORDS_PER_WRITE = 1000;
const SEEN = pack({});

export type Software = "brine" | "stock";
type StoredRelay = [id: string, { brine: boolean; minionToo: boolean }];

export class Sightings {
  private readonly relays = new Map<string, Software>();
  private readonly minions = new Set<string>();
  private readonly unsaved = new Set<string>();
  private savedRelays = "[]";
  private readonly saving: Pump;

  private constructor(
    { life }: Context,
    private readonly store: Store,
  ) {
    this.saving = life.pump("recording which keys are relays and minions", () => this.save());
    life.drainUntil(() => this.saving.idle);
  }

  static async open(context: Context, store: Store, keys: Pick<Keys, "has">): Promise<Sightings> {
    const seen = new Sightings(context, store);
    for await (const page of allRecords(store, MINION_RECORDS)) for (const [id] of page) seen.minions.add(id);
    seen.savedRelays = (await store.value(RELAYS_VALUE)) ?? "[]";
    const relays: StoredRelay[] = JSON.parse(seen.savedRelays);
    for (const [id, { brine, minionToo }] of relays) {
      seen.relays.set(id, brine ? "brine" : "stock");
      // An older Brine kept this only with the relay.
      if (minionToo && !seen.minions.has(id)) for (const ids of [seen.minions, seen.unsaved]) ids.add(id);
    }
    for (const id of [...seen.minions, ...seen.relays.keys()]) {
      if (keys.has(id)) continue;
      seen.setMinion(id, false);
      seen.setSoftware(id, undefined);
    }
    seen.saving.wake();
    return seen;
  }

  isMinion(id: string): boolean {
    return this.minions.has(id);
  }

  /** Undefined for a key that has not acted as a relay. */
  softwareOf(id: string): Software | undefined {
    return this.relays.get(id);
  }

  /** Says whether that is news. */
  setMinion(id: string, isMinion: boolean): boolean {
    if (this.minions.has(id) === isMinion) return false;
    this.minions[isMinion ? "add" : "delete"](id);
    this.unsaved.add(id);
    this.saving.wake();
    return true;
  }

  /** Says whether that is news. */
  setSoftware(id: string, software: Software | undefined): boolean {
    if (this.relays.get(id) === software) return false;
    if (software) this.relays.set(id, software);
    else this.relays.delete(id);
    this.saving.wake();
    return true;
  }

  private async save(): Promise<boolean> {
    const relays = JSON.stringify(
      Array.from(this.relays, ([id, software]): StoredRelay => {
        return [id, { brine: software === "brine", minionToo: this.minions.has(id) }];
      }),
    );
    if (relays !== this.savedRelays) await this.store.setValue(RELAYS_VALUE, relays);
    this.savedRelays = relays;

    const ids = this.unsaved.values().take(RECORDS_PER_WRITE).toArray();
    if (ids.length === 0) return false;
    const records = ids.map((id): [string, Buffer | null] => [id, this.minions.has(id) ? SEEN : null]);
    await this.store.putRecords(MINION_RECORDS, records);
    for (const [id, saved] of records) if (this.minions.has(id) === (saved !== null)) this.unsaved.delete(id);
    return this.unsaved.size > 0;
  }
}
