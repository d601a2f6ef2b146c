/** The map in the store: a record for each entry by its name, and for each branch's profile by its relay's id. */
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { parse } from "../../link/brine/messages.ts";
import { messageOf } from "../../observe/message.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { Backlog } from "./backlog.ts";
import type { Branch } from "./branch.ts";
import { Entry, Profile, packSparse } from "./entry.ts";

const KIND = "map";
/** Returns share each commit, and must not wait long for it. */
const RECORDS_PER_WRITE = 500;

export const relayOf = (name: string): string => name.split("/", 1)[0] ?? "";

export class MapRecords {
  private readonly backlog = new Backlog(() => this.names());
  private readonly saving: Pump;
  /** Each branch's profile as it is stored, since its other facts change far more often. */
  private readonly profiles = new Map<string, Profile>();
  /** Relays whose profile is stored as incomplete until the backlog is empty, lest a crash leave it without its entries. */
  private readonly unconfirmed = new Set<string>();

  constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly branches: ReadonlyMap<string, Branch>,
  ) {
    this.saving = context.life.pump("storing the map of the tree", () => this.savePage());
    context.life.drainUntil(() => this.idle);
  }

  /** Whether the store has every change. */
  get idle(): boolean {
    return this.saving.idle;
  }

  async load(branchOf: (relay: string) => Branch, loaded: (name: string) => void): Promise<void> {
    for await (const page of allRecords(this.store, KIND)) {
      for (const [name, value] of page) {
        const branch = branchOf(relayOf(name));
        try {
          if (name === branch.relay) {
            branch.profile = parse(Profile, value, "a stored relay");
            this.profiles.set(name, branch.profile);
          } else if (branch.listing.put(name, parse(Entry, value, "a stored entry"))) loaded(name);
        } catch (error) {
          this.context.warnings.add("left out parts of the stored map", { name, cause: messageOf(error) });
          branch.profile = { ...branch.profile, complete: false };
          this.changed(branch.relay);
          this.backlog.add(name);
        }
      }
    }
  }

  changed(name: string): void {
    if (!name.includes("/")) {
      const profile = this.branches.get(name)?.profile;
      if (Bun.deepEquals(profile, this.profiles.get(name))) return;
      if (profile) this.profiles.set(name, profile);
      else this.profiles.delete(name);
    }
    this.backlog.add(name);
    this.saving.wake();
  }

  private *names(): Generator<string> {
    for (const [relay, { listing }] of this.branches) {
      yield relay;
      yield* listing.names();
    }
  }

  private async savePage(): Promise<boolean> {
    const { backlog, store } = this;
    if (backlog.begins) {
      await store.removeRecords(KIND);
      backlog.begins = false;
    }
    const values = new Map<string, Profile | Entry | undefined>();
    while (values.size < RECORDS_PER_WRITE) {
      const name = backlog.next();
      if (name === undefined) break;
      const branch = this.branches.get(relayOf(name));
      if (name === branch?.relay) this.unconfirmed.add(name);
      values.set(name, name === branch?.relay ? { ...branch.profile, complete: false } : branch?.listing.get(name));
    }
    if (backlog.empty) {
      for (const relay of this.unconfirmed) values.set(relay, this.branches.get(relay)?.profile);
      this.unconfirmed.clear();
    }
    if (values.size === 0) return false;
    const records = Array.from(values, ([name, value]): [string, Buffer | null] => [
      name,
      value ? packSparse(value) : null,
    ]);
    await store.putRecords(KIND, records).catch((error) => {
      for (const [name] of records) backlog.add(name);
      throw error;
    });
    return true;
  }
}
