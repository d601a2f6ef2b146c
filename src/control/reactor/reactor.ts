/** Gives each event to the rules that it matches. Each rule goes at its own pace, and fails alone. */
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import type { ReactorRule } from "../../config/site/automation.ts";
import type { Context } from "../../flow/context.ts";
import { type JobEvent, JobFollower } from "../../jobs/job-follower.ts";
import { messageOf } from "../../observe/message.ts";
import { allRecords } from "../../store/all-records.ts";
import type { SaltEvent } from "../../wire/events.ts";
import { Fields } from "../../wire/fields.ts";
import type { Core } from "../core.ts";
import { DECISIONS, FOLLOWERS, forgetOtherRules } from "./places.ts";
import { PlainLane, Queued, type Room } from "./plain-lane.ts";
import { REACTOR_USER, type ReactionParts, Reactions } from "./reactions.ts";
import { filesOf, mayMatchJobs, type NamedRule, named } from "./rule-set.ts";
import { decisionIn, StoredLane } from "./stored-lane.ts";

const KEPT_AS = "reactor queues, 1";
const Kept = z.array(z.tuple([z.string(), z.array(Queued)]));
const SHARE_OF_MEMORY = 1 / 32;

export type ReactorParts = ReactionParts & Pick<Core, "store" | "bus">;

interface Working {
  reactions: Reactions;
  plain: PlainLane;
  stored?: { lane: StoredLane; follower: JobFollower };
}

export class Reactor {
  private rules: NamedRule[] = [];
  private readonly working = new Map<string, Working>();
  private readonly room: Room;
  private started = false;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: ReactorParts,
  ) {
    const { life, handover } = context;
    const eventsEachMax = settings.reactor_worker_hwm || Number.POSITIVE_INFINITY;
    this.room = { bytes: 0, bytesMax: settings.brine.memory * SHARE_OF_MEMORY, eventsEachMax, rules: 0 };
    life.whenStopping(() => {
      for (const { reactions, plain } of this.working.values()) {
        if (life.restarting) reactions.end();
        plain.hurry();
      }
    });
    life.drainUntil(() => this.working.values().every(({ plain }) => plain.idle));
    handover.keep(KEPT_AS, () => [...this.working].map(([name, { plain }]) => [name, plain.empty()]));
    life.whenStopped(() => {
      for (const name of this.working.keys()) this.retire(name, "the master has stopped");
    });
  }

  /** A rule that stays keeps its queue and its place in the log. */
  async follow(rules: ReactorRule[]): Promise<void> {
    const { context, parts } = this;
    const next = named(rules);
    const onJobs = next.filter(mayMatchJobs);
    const decisions = new Map((await Array.fromAsync(allRecords(parts.store, DECISIONS))).flat());
    const fresh = next.filter(({ name }) => !this.working.has(name));
    const added = await Array.fromAsync(fresh, async ({ name, tag }): Promise<[string, Working]> => {
      const reactions = new Reactions(context, this.settings, parts, name);
      const plain = new PlainLane(context, name, reactions, parts.lineage, this.room);
      if (!onJobs.some((rule) => rule.name === name)) return [name, { reactions, plain }];
      const record = decisions.get(name);
      const lane = new StoredLane(context, parts.store, name, reactions, record && decisionIn(record));
      const take = (events: JobEvent[]) => this.takeStored(name, lane, events);
      const follower = await JobFollower.open(context, parts.store, FOLLOWERS, { name, tags: [tag], take });
      return [name, { reactions, plain, stored: { lane, follower } }];
    });

    this.rules = next;
    this.room.rules = next.length;
    for (const name of this.working.keys())
      if (!next.some((rule) => rule.name === name)) this.retire(name, "it was removed");
    for (const [name, working] of added) this.working.set(name, working);
    if (this.started) for (const [, working] of added) this.resume(working);
    await forgetOtherRules(
      parts.store,
      onJobs.map(({ name }) => name),
    );
  }

  start(): void {
    const { life, handover } = this.context;
    this.started = true;
    const wants = (tag: string): boolean => this.rules.some(({ matches }) => matches(tag));
    life.whenStopped(this.parts.bus.listen({ wants, heard: (...event) => this.heard(...event) }));
    const kept = new Map(handover.kept(KEPT_AS, Kept));
    for (const [name, working] of this.working) {
      for (const event of kept.get(name) ?? []) working.plain.offer(event);
      this.resume(working);
    }
  }

  status(): object {
    const entries = this.working.entries();
    return Object.fromEntries(
      entries.map(([name, each]) => [name, { ...each.reactions.counts, queued: each.plain.count }]),
    );
  }

  private resume({ stored, reactions }: Working): void {
    void stored?.lane
      .recover()
      .catch((error) => reactions.fail({}, `could not finish what was decided before a crash: ${messageOf(error)}`))
      .then(() => stored.follower.start());
  }

  private retire(name: string, cause: string): void {
    const working = this.working.get(name);
    this.working.delete(name);
    working?.reactions.end();
    working?.plain.stop(cause);
    working?.stored?.follower.stop();
  }

  /** A rule that matches both tags of an event from below a relay gets it once, under the first. */
  private heard({ tag, data }: SaltEvent, secondTag = tag): void {
    if (new Fields(data, "an event's data").text("user") === REACTOR_USER) return;
    const matching = this.rules.filter(({ matches }) => matches(tag) || matches(secondTag));
    for (const rule of matching) {
      const event = { tag: rule.matches(tag) ? tag : secondTag, data, files: filesOf(rule, matching) };
      this.working.get(rule.name)?.plain.offer(event);
    }
  }

  private async takeStored(name: string, lane: StoredLane, events: JobEvent[]) {
    for (const event of events) {
      const matching = this.rules.filter(({ matches }) => matches(event.tag));
      const rule = matching.find((each) => each.name === name);
      if (!rule || !(await lane.take(event, filesOf(rule, matching)))) return { before: event.seq };
    }
    return undefined;
  }
}
