/** Plain events: onto this master's bus, and into the outbox if the rules pass them on. */
import type { BrineSettings } from "../config/settings.ts";
import type { Relays } from "../fleet/relays.ts";
import { ENTRY_BYTES } from "../flow/budget.ts";
import type { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import { Gathering } from "../flow/gathering.ts";
import { RateLimit } from "../flow/rate-limit.ts";
import { encodeForwarded, type ForwardedEvent, PATH_LENGTH_MAX, prefixOf } from "../link/upward.ts";
import { type NewEvent, type Numbered, type Store, StoreError } from "../store/store.ts";
import type { SaltEvent } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { forwardingRule, isReserved, speakersOf, splitTag } from "./tags.ts";

/** A stock relay forgets an event's path, so only a pause can stop one that circles through it. */
const CYCLE_PAUSE_MS = 60_000;
const FORGET_IDLE_MS = 10_000;
/** A large event counts as several, since it is the outbox's bytes that senders share. */
const TOKEN_BYTES = 4096;
const THIS_HOST = "";
/** The daemon fires these straight onto its bus, since they seldom go further. */
const BUS_ONLY = /^(minion\/refresh|salt\/presence)\//;

export interface EventParts {
  store: Store;
  bus: Bus;
  relays: Pick<Relays, "speaksFor">;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

export class Events {
  /** For what goes up, and for what a stock relay sends. */
  private passes: (bare: string) => boolean;
  private takes: (bare: string) => boolean;
  private stopListening: (() => void) | undefined;
  private readonly rateLimit: RateLimit;
  private readonly watchers: ((event: SaltEvent) => void)[] = [];
  private readonly gathering: Gathering<NewEvent>;
  private cycleSeenAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Context,
    private readonly rules: BrineSettings["forward_events"],
    private readonly parts: EventParts,
  ) {
    this.gathering = new Gathering(context.io.clock, (events) => this.queueOrShed(events));
    this.passes = forwardingRule(rules);
    this.takes = this.passes;
    this.listenIfWanted([]);
    this.rateLimit = new RateLimit(context.io.clock, rules.per_second, rules.burst);
    context.life.every(FORGET_IDLE_MS, () => this.rateLimit.forgetIdle());
  }

  /** Takes these tags off the quiet list: those that this master's reactor needs, and those that masters above do. */
  want(own: string[], above: string[]): void {
    this.passes = forwardingRule(this.rules, above);
    this.takes = forwardingRule(this.rules, [...own, ...above]);
    this.listenIfWanted(above);
  }

  /** For a part that acts on what Salt's tools announce. */
  watchThisHost(heard: (event: SaltEvent) => void): void {
    this.watchers.push(heard);
  }

  /** From this daemon, or a tool on its host. */
  fromThisHost(event: SaltEvent): void {
    for (const heard of this.watchers) heard(event);
    this.parts.bus.fire(event.tag, event.data);
    if (!BUS_ONLY.test(event.tag)) this.forwardOwn(event);
  }

  private listenIfWanted(above: string[]): void {
    this.stopListening?.();
    if (this.parts.relayId === undefined || above.length + this.rules.allow.length === 0) return;
    this.stopListening = this.parts.bus.listen({
      wants: (tag) => BUS_ONLY.test(tag) && this.passes(tag),
      heard: (event, secondTag) => {
        if (secondTag === undefined && !new Fields(event.data, "an event's data").has("cmd")) this.forwardOwn(event);
      },
    });
  }

  private forwardOwn(event: SaltEvent): void {
    const body = this.toForward({ ...event, path: [] }, THIS_HOST);
    if (!body) return;
    const quota = this.context.budget.quotas["uplink.events"];
    const bytes = body.length + ENTRY_BYTES;
    quota.take(bytes);
    void this.queueOrShed([{ body }]).finally(() => quota.give(bytes));
  }

  /** Never fails for want of room, since these share a connection with their sender's returns. */
  fromStockPeer(sender: string, events: ForwardedEvent[]): Promise<void> {
    const inCycle = (): boolean => this.context.io.clock.steady() < this.cycleSeenAt + CYCLE_PAUSE_MS;
    let queued = Promise.resolve();
    for (const event of events) {
      const relayed = event.path.length > 0;
      // A stock relay sends everything, so the rules are applied on its behalf.
      if (relayed && !this.takes(splitTag(event.tag).bare)) continue;
      if (!this.admits(event, sender)) continue;
      this.fire(event);
      const body = this.toForward(event, sender);
      if (body && relayed && inCycle()) this.shed("they may be circling in a cycle of relays", 1);
      else if (body) queued = this.gathering.add({ body });
    }
    return queued;
  }

  /** The store spots those that are sent again. A Brine relay has already limited each of its own senders. */
  async fromBrinePeer(peer: { id: string; relay: boolean }, events: (ForwardedEvent & Numbered)[]): Promise<void> {
    const admitted = events.filter((event) => this.admits(event, peer.id));
    const limitedAs = peer.relay ? undefined : peer.id;
    const queued = admitted.map((event) => ({ position: event.position, body: this.toForward(event, limitedAs) }));
    const outcomes = await this.queue(queued);
    for (const [index, event] of admitted.entries()) if (outcomes[index] !== "duplicate") this.fire(event);
  }

  private admits({ tag, data, path }: ForwardedEvent, sender: string): boolean {
    const { warnings } = this.context;
    const { relayId } = this.parts;
    const { relays, bare } = splitTag(tag);
    if (isReserved(bare, path.length > 0 ? "relay" : "minion") || (relays.length > 0 && path.length === 0)) {
      warnings.add("refused events with tags that only a master may use", { id: sender, tag });
      return false;
    }
    const speaksFor = (id: string): boolean =>
      path.length > 0 ? this.parts.relays.speaksFor(sender, id) : id === sender;
    const minion = speakersOf(bare, data).find((id) => !speaksFor(id));
    if (minion !== undefined) {
      const relayed = "refused events of a minion that their relay may not speak for; see brine.relays";
      warnings.add(path.length > 0 ? relayed : "refused events in the name of another minion", { id: sender, minion });
      return false;
    }
    if (relayId === undefined || path.length === 0) return true;
    const passed = [...path, ...relays, ...(bare === `salt/syndic/${relayId}/start` ? [relayId] : [])];
    if (!passed.includes(relayId) && path.length < PATH_LENGTH_MAX) return true;
    this.cycleSeenAt = this.context.io.clock.steady();
    const cycle = [relayId, ...passed.slice(0, passed.indexOf(relayId) + 1 || undefined)].toReversed().join(" -> ");
    warnings.add("the relays form a cycle; correct syndic_master on one of them", { cycle });
    return false;
  }

  /** As in Salt, an event from below a relay is fired twice. */
  private fire({ tag, data, path }: ForwardedEvent): void {
    const { bus } = this.parts;
    if (path.length > 0) bus.fire(tag, data, `${prefixOf(path)}/${tag}`);
    else bus.fire(tag, data);
  }

  private toForward(event: ForwardedEvent, limitedAs: string | undefined): Buffer | undefined {
    const { relayId } = this.parts;
    if (relayId === undefined || !this.passes(splitTag(event.tag).bare)) return undefined;
    if (limitedAs === undefined || this.rateLimit.admits(limitedAs, Math.ceil(event.data.length / TOKEN_BYTES))) {
      return encodeForwarded({ tag: event.tag, data: event.data, path: [relayId, ...event.path] });
    }
    const message = "did not forward events from a sender that is over brine.forward_events.per_second";
    this.context.warnings.add(message, { id: limitedAs || relayId });
    return undefined;
  }

  private async queue(events: NewEvent[]) {
    const outcomes = await this.parts.store.addEvents(events);
    this.shed("the store or an outbox is filling up", outcomes.filter((outcome) => outcome === "shed").length);
    return outcomes;
  }

  private async queueOrShed(events: NewEvent[]): Promise<void> {
    try {
      await this.queue(events);
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      this.shed("the store cannot be written", events.length);
    }
  }

  private shed(cause: string, count: number): void {
    if (count > 0) this.context.warnings.add("shed events that were to be forwarded", { cause }, count);
  }
}
