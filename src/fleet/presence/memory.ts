/** What presence keeps across a restart: one record for each id. */

import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { nextTurn } from "../../io/timing.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import type { Peer } from "./peer.ts";
import { type Register, ROLES } from "./register.ts";

const KIND = "presence";
export const SAVE_MS = 1000;
const RECORDS_PER_COMMIT = 1000;

const optional = <Value>(value: z.ZodType<Value>) => value.nullish().transform((given) => given ?? undefined);

const Kept = z.object({
  gone: z.boolean(),
  since: optional(z.number()),
  cause: optional(z.string()),
  address: optional(z.string()),
  brine: optional(z.boolean()),
  named: z.boolean().default(false),
  signedIn: z.unknown().transform((said) => Boolean(said) && ("earlier" as const)),
});
const Entry = z.object({ minion: optional(Kept), relay: optional(Kept) });

/** A record that cannot be read is as good as none. */
function entryIn(value: Buffer): z.output<typeof Entry> | undefined {
  try {
    return Entry.parse(unpack(value));
  } catch {
    return undefined;
  }
}

export interface MemoryParts {
  store: Store;
  keys: { has(id: string): boolean };
}

export class Memory {
  private readonly unsaved = new Set<string>();
  /** A hash of each record in the store, so that a doubt which came to nothing costs no write. */
  private readonly saved = new Map<string, number>();
  private readonly saving: Pump;

  constructor(
    private readonly context: Pick<Context, "io" | "life">,
    private readonly register: Register,
    private readonly parts: MemoryParts,
    /** Brings an id's `gone` up to date. */
    private readonly settle: (id: string) => void,
  ) {
    const { life } = context;
    this.saving = life.pump("recording who is connected", () => this.saveSome());
    life.every(SAVE_MS, () => this.save());
    life.drainUntil(() => {
      this.save();
      return this.saving.idle;
    });
  }

  /** Fills the register, and calls `loaded` for each peer. */
  async load(loaded: (peer: Peer) => void): Promise<void> {
    for await (const page of allRecords(this.parts.store, KIND)) {
      for (const [id, value] of page) {
        this.saved.set(id, hashOf(value));
        if (!this.parts.keys.has(id)) this.unsaved.add(id);
        const entry = this.parts.keys.has(id) ? entryIn(value) : undefined;
        for (const role of ROLES) if (entry?.[role]) loaded(Object.assign(this.register.peer(id, role), entry[role]));
      }
    }
  }

  changed(id: string): void {
    this.unsaved.add(id);
  }

  private save(): void {
    if (this.unsaved.size > 0 && this.saving.idle) this.saving.wake();
  }

  private async saveSome(): Promise<boolean> {
    const ids = this.unsaved.values().take(RECORDS_PER_COMMIT).toArray();
    const records = ids
      .map((id): [string, Buffer | null] => [id, this.recordOf(id)])
      .filter(([id, value]) => this.saved.get(id) !== (value ? hashOf(value) : undefined));
    for (const id of ids) this.unsaved.delete(id);
    try {
      if (records.length > 0) await this.parts.store.putRecords(KIND, records);
      else await nextTurn(this.context.io.clock);
    } catch (error) {
      for (const id of ids) this.unsaved.add(id);
      throw error;
    }
    for (const [id, value] of records) {
      if (value) this.saved.set(id, hashOf(value));
      else this.saved.delete(id);
    }
    return ids.length === RECORDS_PER_COMMIT;
  }

  private recordOf(id: string): Buffer | null {
    this.settle(id);
    const peers = this.parts.keys.has(id) ? ROLES.flatMap((role) => this.register.find(id, role) ?? []) : [];
    return peers.length > 0 ? pack(Object.fromEntries(peers.map((peer) => [peer.role, Kept.parse(peer)]))) : null;
  }
}

const hashOf = (value: Buffer): number => Number(Bun.hash.wyhash(value) >> 11n);
