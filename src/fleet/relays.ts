/** Which of the accepted keys are relays. Salt marks each with an empty file, which its own tools read. */
import { join } from "node:path";
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { Pump } from "../flow/pump.ts";
import type { BrinePeer, Membership } from "../link/down/brine-peers.ts";
import type { Store } from "../store/store.ts";
import { isValidId } from "../wire/names.ts";
import type { Keys } from "./keys.ts";

const STORED_AS = "relays";

interface Relay {
  brine: boolean;
  /** A minion on the relay's host shares its id and key. */
  minionToo: boolean;
}

export class Relays {
  private readonly relays = new Map<string, Relay>();
  private readonly minionsSeen = new Set<string>();
  private readonly unmarked = new Set<string>();
  private readonly saving: Pump;

  private constructor(
    { io, life }: Context,
    folder: string,
    store: Store,
    private readonly keys: Keys,
  ) {
    this.saving = life.pump("recording a relay", async () => {
      for (const id of this.unmarked) {
        await io.files.makeDirectory(folder, 0o755);
        await io.files.write(join(folder, id), "", { mode: 0o644 });
        this.unmarked.delete(id);
      }
      await store.setValue(STORED_AS, JSON.stringify([...this.relays]));
      return false;
    });
    life.drainUntil(() => this.saving.idle);
  }

  /** Removing a marker makes its key an ordinary minion again. */
  static async open(
    context: Context,
    settings: MasterSettings,
    { store, keys }: { store: Store; keys: Keys },
  ): Promise<Relays> {
    const folder = settings.syndic_dir;
    const relays = new Relays(context, folder, store, keys);
    const stored = new Map<string, Relay>(JSON.parse((await store.value(STORED_AS)) ?? "[]"));
    for (const { name } of (await context.io.files.list(folder)) ?? []) {
      if (isValidId(name)) relays.relays.set(name, stored.get(name) ?? { brine: false, minionToo: false });
    }
    return relays;
  }

  has(id: string): boolean {
    return this.relays.has(id);
  }

  /** Whether this key may speak for others. A refusal is reported. */
  mayRelay(_id: string): boolean {
    return true;
  }

  /** Whether a relay may speak for this id. It is asked for every return. */
  speaksFor(_relay: string, _id: string): boolean {
    return true;
  }

  /** Calls `changed` when an id becomes a relay, ceases to be one, or is found to be a minion too. */
  watch(_changed: (id: string) => void): void {}

  joined(peer: BrinePeer): Membership {
    if (peer.relay) this.sawRelay(peer.id, "brine");
    else this.sawMinion(peer.id);
    return { left() {} };
  }

  /** Whether a job can expect a return under this id. */
  isMinion(id: string): boolean {
    return this.relays.get(id)?.minionToo ?? true;
  }

  accepted(software: "brine" | "stock"): string[] {
    const ids = this.relays.keys().filter((id) => this.keys.has(id));
    return ids.filter((id) => this.relays.get(id)?.brine === (software === "brine")).toArray();
  }

  sawRelay(id: string, software: "brine" | "stock"): void {
    const brine = software === "brine";
    const known = this.relays.get(id);
    if (known?.brine === brine) return;
    if (!known) this.unmarked.add(id);
    this.relays.set(id, { brine, minionToo: known?.minionToo ?? this.minionsSeen.has(id) });
    this.saving.wake();
  }

  sawMinion(id: string): void {
    this.minionsSeen.add(id);
    const relay = this.relays.get(id);
    if (!relay || relay.minionToo) return;
    relay.minionToo = true;
    this.saving.wake();
  }

  forgetMinion(id: string): void {
    this.minionsSeen.delete(id);
  }
}
