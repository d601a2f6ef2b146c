import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Link } from "../../link/brine/link.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import type { Store } from "../../store/store.ts";
import { Branch, type BranchParts } from "./branch.ts";
import { Chores } from "./chores.ts";
import { Conflicts } from "./conflicts.ts";
import { splitName } from "./entry.ts";
import { type LowerKey, type LowerRelay, MappedRelay } from "./lower-relay.ts";
import { MapRecords, relayOf } from "./map-records.ts";
import { OwnLevel, type OwnParts } from "./own-level.ts";
import { takeReports } from "./report-intake.ts";
import { Reporter } from "./reporter.ts";

export type { LowerKey, LowerRelay };

const TIDY_MS = 3_600_000;

export interface SubtreeParts extends OwnParts {
  store: Store;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

/** Who is below this master's relays. A relay tells each master above it of that, and of its own keys and peers. */
export class Subtree {
  readonly own: OwnLevel;
  readonly conflicts: Conflicts;
  private readonly byRelay = new Map<string, Branch>();
  private readonly reporters = new Set<Reporter>();
  private readonly records: MapRecords;
  private readonly branchParts: BranchParts;

  private constructor(
    private readonly context: Context,
    { pki_dir }: Pick<MasterSettings, "pki_dir">,
    private readonly parts: SubtreeParts,
  ) {
    this.own = new OwnLevel(context, pki_dir, parts, this.byRelay, (id) => this.report(id));
    this.conflicts = new Conflicts(context, parts.keys, this.byRelay);
    this.records = new MapRecords(context, parts.store, this.byRelay);
    this.branchParts = {
      context,
      chores: new Chores(context),
      relayId: parts.relayId,
      speaksFor: (relay, id) => parts.relays.speaksFor(relay, id),
      disputed: (id) => parts.keys.has(id) || this.conflicts.claims.has(id),
      changed: (name) => this.changed(name),
    };
  }

  static async open(context: Context, settings: Pick<MasterSettings, "pki_dir">, parts: SubtreeParts) {
    const subtree = new Subtree(context, settings, parts);
    await subtree.start();
    return subtree;
  }

  /** For each accepted relay directly below: that relay first, and then those below it. */
  branches(): Map<string, [MappedRelay, ...MappedRelay[]]> {
    this.followRelays();
    const view = (branch: Branch) => new MappedRelay(branch, [branch.relay], this.own.factsOf(branch)).withLower();
    return new Map(this.byRelay.entries().map(([relay, branch]) => [relay, view(branch)]));
  }

  /** A relay has announced these minions or returned for them. It matters only for one that does not report. */
  sawBehind(relay: string, ids: Iterable<string>): void {
    if (!this.byRelay.has(relay)) this.followRelays();
    this.byRelay.get(relay)?.learn(ids);
  }

  joined(peer: BrinePeer): Membership {
    if (!peer.relay) return { left() {} };
    this.followRelays();
    const branch = this.byRelay.get(peer.id);
    if (!branch) return { left() {} };
    branch.joined(peer);
    const stop = peer.link.hasTreeLanes ? takeReports(this.context, peer, branch) : undefined;
    return {
      left() {
        stop?.();
        branch.left(peer);
      },
      carry: () => ({ map: this.records.idle ? branch.carry(peer) : undefined }),
    };
  }

  joinedMaster(link: Link): () => void {
    const { own, byRelay } = this;
    this.parts.keys.readAll();
    const reporter = new Reporter(this.context, link, {
      unlisted: () => own.unlisted,
      entry: (name) => (name.includes("/") ? byRelay.get(relayOf(name))?.listing.allowed(name) : own.entryOf(name)),
      *names() {
        yield* own.listed();
        for (const { listing } of byRelay.values()) yield* listing.names();
      },
    });
    this.reporters.add(reporter);
    return () => {
      reporter.stop();
      this.reporters.delete(reporter);
    };
  }

  private async start(): Promise<void> {
    const { keys, relays, presence } = this.parts;
    await this.records.load(
      (relay) => this.branchOf(relay),
      (name) => this.conflicts.changed(splitName(name)[1]),
    );
    this.followRelays();
    const standingChanged = (id: string): void => {
      if (relays.has(id) || this.byRelay.has(id)) this.followRelays();
      for (const branch of this.byRelay.values()) branch.rejudge(id);
      this.changed(id);
    };
    keys.watch(standingChanged);
    relays.watch(standingChanged);
    presence.watch((id) => this.report(id));
    const tidy = (): void => {
      for (const branch of this.byRelay.values()) this.branchParts.chores.add(branch.tidy());
    };
    this.context.life.every(TIDY_MS, tidy);
    tidy();
  }

  /** Gives each accepted relay a branch, and drops the others. */
  private followRelays(): void {
    const accepted = new Set<string>();
    for (const software of ["brine", "stock"] as const) {
      for (const relay of this.parts.relays.accepted(software)) {
        const known = this.byRelay.has(relay);
        this.branchOf(relay).runs(software);
        if (!known) this.changed(relay);
        accepted.add(relay);
      }
    }
    for (const [relay, branch] of this.byRelay) {
      if (accepted.has(relay)) continue;
      this.byRelay.delete(relay);
      branch.drop();
      this.changed(relay);
    }
  }

  private branchOf(relay: string): Branch {
    return this.byRelay.getOrInsertComputed(relay, () => new Branch(this.branchParts, relay));
  }

  private changed(name: string): void {
    this.records.changed(name);
    this.conflicts.changed(splitName(name)[1]);
    this.report(name);
  }

  private report(name: string | undefined): void {
    for (const reporter of this.reporters) reporter.changed(name);
  }
}
