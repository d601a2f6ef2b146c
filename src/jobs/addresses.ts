/** Reads publishes for Brine peers. After a restart each link reads for itself, so a large plan is unpacked only once. */
import type { BrinePeer } from "../link/down/brine-peers.ts";
import type { Terms } from "../link/terms.ts";
import type { PageLimits, Publish, Store } from "../store/store.ts";
import { inSaltTerms, planOf } from "./plan.ts";

const KEPT_BYTES = { each: 64 * 1024, all: 8 * 1024 * 1024 };

/** What a peer is to have of a publish, if anything. */
type Share = (peer: Pick<BrinePeer, "id" | "relay" | "version">) => { load: Buffer; terms?: Terms } | undefined;

export interface Addressed extends Publish {
  for: Share;
}

export class Addresses {
  /** By `seq`, the oldest first. */
  private readonly kept = new Map<number, { share: Share; bytes: number; deadline: number }>();

  constructor(private readonly store: Pick<Store, "publishesAfter">) {}

  async read(after: number, now: number, limits: PageLimits): Promise<Addressed[]> {
    for (const [seq, { deadline }] of this.kept) if (deadline <= now) this.kept.delete(seq);
    const known = new Map(this.kept.entries().filter(([seq]) => seq > after));
    const publishes = await this.store.publishesAfter(after, now, limits, [...known.keys()]);
    return publishes.map((publish) => {
      return { ...publish, for: (known.get(publish.seq) ?? this.kept.get(publish.seq))?.share ?? this.keep(publish) };
    });
  }

  private keep(publish: Publish): Share {
    const share = shareOf(publish);
    if ((publish.plan?.length ?? 0) < KEPT_BYTES.each) return share;
    const { seq, deadline, load, plan } = publish;
    this.kept.set(seq, { share, deadline, bytes: load.length + (plan?.length ?? 0) });
    let total = this.kept.values().reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [oldest, { bytes }] of this.kept) {
      if (total <= KEPT_BYTES.all) break;
      this.kept.delete(oldest);
      total -= bytes;
    }
    return share;
  }
}

function shareOf(publish: Publish): Share {
  const { load } = publish;
  const plan = planOf(publish);
  if (!plan) return () => ({ load });
  const { relays, olderRelays, saltTarget, terms } = plan;
  const minions = new Set(plan.minions);
  for (const id of plan.withheld) minions.delete(id);
  const plain = { load: inSaltTerms(load, saltTarget) };
  return ({ id, relay, version }) => {
    if (!relay) return minions.has(id) ? plain : undefined;
    if (olderRelays.includes(id)) return { ...plain, terms };
    // One that was replaced by an older Brine would misread the target.
    return relays.includes(id) && !(version < 2 && saltTarget) ? { load, terms } : undefined;
  };
}
