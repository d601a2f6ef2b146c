/** A master asks the relays below it for the quiet tags that its reactor needs, and for those that it was asked for. */
import { z } from "zod";
import type { Questions } from "../fleet/tree/questions.ts";
import type { Context } from "../flow/context.ts";
import type { BrinePeer, Membership } from "../link/down/brine-peers.ts";
import { messageOf } from "../observe/message.ts";
import type { Store } from "../store/store.ts";
import { procedure, serve } from "../wire/procedure.ts";
import type { Events } from "./events.ts";
import { mayBeQuiet } from "./tags.ts";

const RENEW_MS = 3_600_000;
/** A relay goes on for so long without word, since the master may only be away. */
const LEASE_MS = 7 * 24 * RENEW_MS;
const RETRY_MS = 2000;
const MASTERS_MAX = 64;
const KEPT_AS = "wanted tags";
const VERSION = 1;

const tags = z.array(z.string().max(4096)).max(1000);
/** `master` is the asker's store id. */
const WANT = procedure("events.want", z.object({ master: z.string().max(64), tags }), z.null());
const Kept = z.object({
  version: z.literal(VERSION),
  /** Whether relays were ever asked, and so must be told when nothing is wanted any more. */
  asked: z.boolean(),
  wishes: z.array(z.tuple([z.string(), z.object({ tags, until: z.number() })])),
});

export interface WantedParts {
  store: Store;
  events: Pick<Events, "want">;
  questions: Questions;
}

export class WantedTags {
  private own: string[] = [];
  private all: string[] = [];
  private asked: boolean;
  private started = false;
  private renewing = false;
  private readonly wishes: Map<string, { tags: string[]; until: number }>;
  private readonly relays = new Set<BrinePeer>();

  private constructor(
    private readonly context: Context,
    private readonly parts: WantedParts,
    kept: z.infer<typeof Kept> | undefined,
  ) {
    this.asked = kept?.asked ?? false;
    this.wishes = new Map(kept?.wishes);
    parts.questions.answer(serve(WANT, ({ master, tags }) => this.grant(master, tags)));
    this.update();
  }

  static async open(context: Context, parts: WantedParts): Promise<WantedTags> {
    const text = await parts.store.value(KEPT_AS);
    const kept = text === undefined ? undefined : Kept.safeParse(JSON.parse(text));
    if (kept?.error) throw new Error(`the store's ${KEPT_AS} are from a newer Brine`);
    return new WantedTags(context, parts, kept?.data);
  }

  askFor(globs: string[]): void {
    this.own = globs.filter(mayBeQuiet);
    this.update();
  }

  /** Until then, what this master needs may not be known yet. */
  start(): void {
    this.started = true;
    for (const peer of this.relays) void this.tell(peer);
  }

  joined(peer: BrinePeer): Membership {
    if (!peer.relay || !peer.link.hasTreeLanes) return { left() {} };
    this.relays.add(peer);
    if (this.started) this.context.io.clock.soon(() => void this.tell(peer));
    return { left: () => void this.relays.delete(peer) };
  }

  private async grant(master: string, tags: string[]): Promise<null> {
    const { wishes } = this;
    if (!wishes.has(master) && wishes.size >= MASTERS_MAX) throw new Error("too many masters have asked for events");
    if (tags.length > 0) wishes.set(master, { tags, until: this.context.io.clock.now() + LEASE_MS });
    else if (!wishes.delete(master)) return null;
    this.update();
    await this.save();
    return null;
  }

  private update(renew = false): void {
    const { io, life } = this.context;
    for (const [master, { until }] of this.wishes) if (until < io.clock.now()) this.wishes.delete(master);
    const fromAbove = [...this.wishes.values()].flatMap(({ tags }) => tags);
    const all = [...new Set([...this.own, ...fromAbove])].sort();
    this.parts.events.want(this.own, fromAbove);
    if (!renew && Bun.deepEquals(all, this.all)) return;
    this.all = all;
    for (const peer of this.relays) void this.tell(peer);
    if (!this.renewing) life.every(RENEW_MS, () => this.update(true));
    this.renewing = true;
  }

  private async tell(peer: BrinePeer): Promise<void> {
    const { io, life, warnings } = this.context;
    const { store, questions } = this.parts;
    if (!this.started || !this.relays.has(peer) || life.stopping || (!this.asked && this.all.length === 0)) return;
    try {
      if (!this.asked) await this.save(true);
      await questions.ask([peer.id], WANT, { master: store.id, tags: this.all });
    } catch (error) {
      if (!this.relays.has(peer) || life.stopping) return;
      const cause = messageOf(error);
      warnings.add("could not ask a relay for the events that a reactor needs", { relay: peer.id, cause });
      const isOlder = cause.includes("does not know the question");
      if (!isOlder) io.clock.after(RETRY_MS, () => void this.tell(peer));
    }
  }

  private async save(asked = this.asked): Promise<void> {
    await this.parts.store.setValue(KEPT_AS, JSON.stringify({ version: VERSION, asked, wishes: [...this.wishes] }));
    this.asked ||= asked;
  }
}
