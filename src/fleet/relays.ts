/** Which of the accepted keys are relays, and whom each may speak for. */
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { BrinePeer, Membership } from "../link/down/brine-peers.ts";
import type { Store } from "../store/store.ts";
import { compileGlobs } from "../wire/glob.ts";
import type { Keys } from "./keys.ts";
import { RelayApprovals } from "./relay-approvals.ts";
import { Sightings, type Software } from "./sightings.ts";

export class Relays {
  private readonly approvals: RelayApprovals;
  private readonly scopes: Map<string, (id: string) => boolean>;
  private readonly links = new Set<BrinePeer>();
  private readonly watchers: ((id: string) => void)[] = [];
  /** The relays that the watchers know of. */
  private announced = new Set<string>();

  private constructor(
    context: Context,
    settings: MasterSettings,
    private readonly keys: Keys,
    private readonly seen: Sightings,
  ) {
    this.approvals = new RelayApprovals(context, settings, keys, () => this.announce());
    this.scopes = new Map(Array.from(settings.brine.relays, ([id, globs]) => [id, compileGlobs(globs)]));
    keys.onRevoked((id) => {
      this.approvals.note(id, "revoked");
      seen.setMinion(id, false);
    });
    keys.watch((id) => {
      if (this.announced.has(id) !== this.has(id)) this.announce();
    });
  }

  static async open(
    context: Context,
    settings: MasterSettings,
    { store, keys }: { store: Store; keys: Keys },
  ): Promise<Relays> {
    const relays = new Relays(context, settings, keys, await Sightings.open(context, store, keys));
    await relays.approvals.start(store);
    return relays;
  }

  /** True from the moment that it is approved, even if it has never connected. */
  has(id: string): boolean {
    return this.approvals.has(id);
  }

  /** Whether this key may speak for others. A refusal is reported. */
  mayRelay(id: string): boolean {
    return this.approvals.allows(id);
  }

  /** Accepted keys that have tried to act as relays, and may not. */
  waiting(): string[] {
    return this.approvals.waitingIds();
  }

  /** Globs in `brine.relays` decide alone. Without any, it is every id whose own key is not accepted here. */
  speaksFor(relay: string, id: string): boolean {
    return this.has(relay) && (id === relay || (this.scopes.get(relay)?.(id) ?? !this.keys.has(id)));
  }

  /** Calls `changed` when an id becomes a relay or ceases to be one, changes its software, or gains or loses a minion. */
  watch(changed: (id: string) => void): void {
    this.watchers.push(changed);
  }

  /** Once this resolves, what `brine key` did before the call is in force. */
  async refresh(): Promise<void> {
    await this.keys.refresh();
    await this.approvals.refresh();
  }

  joined(peer: BrinePeer): Membership {
    if (peer.relay) {
      this.sawRelay(peer.id, "brine");
      this.links.add(peer);
    } else {
      this.sawMinion(peer.id);
    }
    return { left: () => this.links.delete(peer) };
  }

  /** Whether a job can expect a return under this id. */
  isMinion(id: string): boolean {
    return !this.has(id) || this.seen.isMinion(id);
  }

  /** One that has not been heard from counts as stock, since a stock syndic can be connected and say nothing. */
  accepted(software: Software): string[] {
    return [...this.approvals.ids()].filter((id) => (this.seen.softwareOf(id) ?? "stock") === software);
  }

  /** For a key that `mayRelay` has passed. */
  sawRelay(id: string, software: Software): void {
    const changed = this.seen.setSoftware(id, software);
    if (!this.has(id)) this.approvals.note(id, "acted");
    if (!this.announced.has(id)) this.announce();
    else if (changed) this.tell(id);
  }

  sawMinion(id: string): void {
    if (this.seen.setMinion(id, true) && this.has(id)) this.tell(id);
  }

  /** For a minion that shared a relay's key, and is gone for good. It counts again if it comes back. */
  forgetMinion(id: string): void {
    if (this.seen.setMinion(id, false) && this.has(id)) this.tell(id);
  }

  private announce(): void {
    const relays = this.approvals.ids();
    const changed = relays.symmetricDifference(this.announced);
    this.announced = relays;
    for (const { id, link } of this.links) if (!relays.has(id)) link.connection.close("it is no longer a relay");
    for (const id of changed) {
      if (!relays.has(id)) this.seen.setSoftware(id, undefined);
      this.tell(id);
    }
  }

  private tell(id: string): void {
    for (const changed of this.watchers) changed(id);
  }
}
