/** What is known behind one relay that signs in here. */
import type { Context } from "../../flow/context.ts";
import type { BrinePeer, Carried } from "../../link/down/brine-peers.ts";
import { PATH_LENGTH_MAX } from "../../link/upward.ts";
import { checkId, isValidId } from "../../wire/names.ts";
import type { Chores } from "./chores.ts";
import { type Entry, type Profile, type RelayFacts, type Report, reportsItself, splitName } from "./entry.ts";
import { BRANCH_ENTRIES_MAX, BRANCH_RELAYS_MAX, Listing } from "./listing.ts";

const DAY_MS = 86_400_000;
const UNSEEN_DAYS_MAX = 30;

export interface BranchParts {
  context: Context;
  chores: Chores;
  /** This master's own id, if it is a relay. */
  relayId: string | undefined;
  speaksFor(relay: string, id: string): boolean;
  /** Whether this master holds a key for the id, or different keys claim it below. */
  disputed(id: string): boolean;
  /** With the name of an entry, or with the relay's id when its facts have changed. */
  changed(name: string): void;
}

export class Branch {
  listing: Listing;
  profile: Profile = { unlisted: 0 };
  stock = false;
  /** Two hosts may share a relay's id and key. Only the last to connect is listened to, and neither is relied on. */
  readonly peers: Pick<BrinePeer, "link">[] = [];
  private snapshot: Listing | undefined;
  private heard = false;
  private behind = true;
  private unannounced = 0;
  private announced: unknown;

  constructor(
    private readonly parts: BranchParts,
    readonly relay: string,
  ) {
    this.listing = this.newListing();
  }

  get facts(): Omit<RelayFacts, "link"> {
    const { stock, heard, listing } = this;
    const settled = this.caughtUp && this.peers.length === 1 && !stock;
    return { ...this.profile, stock, heard, settled, cut: listing.cut };
  }

  private get caughtUp(): boolean {
    return this.heard && !this.behind && this.unannounced === 0 && !this.listing.cut;
  }

  joined(peer: Pick<BrinePeer, "link" | "carried">): void {
    const { link, carried } = peer;
    this.peers.push(peer);
    this.startOver({ ...this.profile, protocol: link.version, release: link.peerRelease });
    if (!carried || !link.hasTreeLanes) return;
    // The relay goes on with its changes, which is enough only if the stored map is the one that it has told of.
    if (carried.map && this.profile.complete) {
      this.heard = true;
      this.lags(carried.map.behind);
    } else link.askToRetell("map");
  }

  /** For a restart in place. Undefined unless a whole snapshot, and all that was taken since, has been announced. */
  carry(peer: Pick<BrinePeer, "link">): Carried["map"] {
    const whole = this.heard && !this.snapshot && this.unannounced === 0 && !this.listing.cut;
    return whole && peer === this.peers.at(-1) ? { behind: this.behind } : undefined;
  }

  runsRelease(release: string | undefined): void {
    this.profile = { ...this.profile, release };
    this.announceFacts();
  }

  left(peer: Pick<BrinePeer, "link">): void {
    const listenedTo = peer === this.peers.at(-1);
    this.peers.splice(this.peers.indexOf(peer), 1);
    if (listenedTo) {
      this.startOver(this.stock && this.peers.length === 0 ? { unlisted: 0 } : this.profile);
      this.peers.at(-1)?.link.connection.close("another host with its id has left, so it must report anew");
    }
    this.announceFacts();
  }

  runs(software: "brine" | "stock"): void {
    if (this.stock === (software === "stock")) return;
    this.stock = !this.stock;
    if (this.stock && this.peers.length === 0) this.startOver({ unlisted: 0 });
    this.announceFacts();
  }

  /** Throws a `PeerError` for a name that is malformed. */
  apply({ begins, ends, unlisted, entries }: Report): void {
    if (begins) this.snapshot = this.newListing();
    for (const [below, entry] of entries) {
      if (!this.keeps([this.relay, ...below.split("/").map(checkId)].slice(0, -1))) continue;
      const name = `${this.relay}/${below}`;
      // A relay that has just started reports before it has read its keys.
      if (entry?.accepted === "") entry.accepted = this.listing.get(name)?.accepted ?? "";
      this.put(name, entry ?? undefined);
    }
    this.profile = { ...this.profile, unlisted };
    if (ends && this.snapshot) {
      this.heard = true;
      this.replace(this.snapshot);
    }
  }

  /** Whether there is more that the relay has to tell, or that has not been applied. */
  lags(behind: boolean): void {
    this.behind = behind;
    this.announceFacts();
  }

  /** A cycle of relays would otherwise add a level each time round. */
  keeps(path: readonly string[]): boolean {
    const { relayId } = this.parts;
    return path.length <= PATH_LENGTH_MAX && path.every((id, depth) => id !== relayId && path.indexOf(id) === depth);
  }

  disputed(id: string): boolean {
    return this.parts.disputed(id);
  }

  learn(ids: Iterable<string>): void {
    if (reportsItself(this.profile)) return;
    const seen = this.today();
    for (const id of ids) {
      if (this.listing.places.get(this.relay)?.entries.get(id)?.seen === seen) continue;
      if (!isValidId(id) || !this.parts.speaksFor(this.relay, id)) continue;
      this.put(`${this.relay}/${id}`, { minion: { state: "unknown" }, seen });
    }
  }

  rejudge(id: string): void {
    this.snapshot?.rejudge(id);
    for (const name of this.listing.rejudge(id)) this.parts.changed(name);
  }

  /** Behind a relay that does not report, ids age. Of what it reported before, only the minions' ids stay. */
  *tidy(): Generator<void> {
    for (const name of this.listing.names()) {
      if (reportsItself(this.profile)) return;
      const { seen, minion } = this.listing.get(name) ?? {};
      if (seen === undefined || seen < this.today() - UNSEEN_DAYS_MAX || splitName(name)[0] !== this.relay) {
        this.put(name, undefined);
        if (minion && seen === undefined) this.learn([splitName(name)[1]]);
      }
      yield;
    }
  }

  /** The relay's key or approval is gone. */
  drop(): void {
    for (const { link } of [...this.peers]) link.connection.close("its key is no longer a relay's");
    this.replace(this.newListing());
  }

  private startOver(profile: Profile): void {
    this.profile = reportsItself(profile) ? profile : { ...profile, unlisted: 0, complete: false };
    this.snapshot = undefined;
    this.heard = false;
    this.parts.chores.add(this.tidy());
    this.lags(true);
  }

  private put(name: string, entry: Entry | undefined): void {
    const { context, changed, speaksFor } = this.parts;
    const { relay } = this;
    const old = this.listing.get(name);
    const same = Bun.deepEquals(old, entry);
    // An equal entry is shared with the old state, so that a snapshot costs little and changes are told by identity.
    const listing = this.snapshot ?? this.listing;
    const wasCut = listing.cut;
    // Word that a lower relay's list is complete can come ahead of that list.
    if (entry?.relay?.complete && !old?.relay?.complete) this.lacksEntries();
    if (listing.put(name, same ? old : entry) && !this.snapshot) changed(name);
    if (listing.cut && !wasCut) {
      const limits = { relay, ids: BRANCH_ENTRIES_MAX, relays: BRANCH_RELAYS_MAX };
      context.warnings.add("a relay has more behind it than the map holds", limits);
      this.lacksEntries();
    }
    const [, id] = splitName(name);
    if (entry?.minion && !old?.minion && !speaksFor(relay, id)) {
      context.warnings.add("ignored minions that a relay reports and may not speak for; see brine.relays", {
        relay,
        id,
      });
    }
  }

  private lacksEntries(): void {
    this.profile = { ...this.profile, complete: false };
    this.lags(true);
  }

  private replace(listing: Listing): void {
    const old = this.listing;
    this.listing = listing;
    this.snapshot = undefined;
    this.unannounced++;
    this.parts.chores.add(this.announceDifferences(old, listing));
  }

  private *announceDifferences(old: Listing, fresh: Listing): Generator<void> {
    const { changed } = this.parts;
    for (const name of fresh.names()) yield fresh.get(name) === old.get(name) ? undefined : changed(name);
    for (const name of old.names()) yield fresh.get(name) ? undefined : changed(name);
    this.unannounced--;
    this.announceFacts();
  }

  private announceFacts(): void {
    if (this.caughtUp && !this.profile.complete) this.profile = { ...this.profile, complete: true };
    const { facts } = this;
    if (Bun.deepEquals(facts, this.announced)) return;
    this.announced = facts;
    this.parts.changed(this.relay);
  }

  private newListing(): Listing {
    return new Listing((id) => this.parts.speaksFor(this.relay, id));
  }

  private today(): number {
    return Math.floor(this.parts.context.io.clock.now() / DAY_MS);
  }
}
