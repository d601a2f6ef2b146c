/** One returner of `event_return`. Jobs and returns come from the store, and plain events wait in memory. */
import { z } from "zod";
import type { MasterSettings } from "../../../config/settings.ts";
import { ENTRY_BYTES } from "../../../flow/budget.ts";
import type { Bus } from "../../../flow/bus.ts";
import type { Context } from "../../../flow/context.ts";
import { Fifo } from "../../../flow/fifo.ts";
import type { Pump } from "../../../flow/pump.ts";
import type { Cancel } from "../../../io/io.ts";
import type { Following, JobEvent, JobFollower } from "../../../jobs/job-follower.ts";
import type { SaltEvent } from "../../../wire/events.ts";
import { compileGlobs } from "../../../wire/glob.ts";
import { packMap } from "../../../wire/msgpack.ts";
import type { Courier } from "./courier.ts";
import { Lane, type Parcel, type Route } from "./lane.ts";

const PAGE = { items: 1000, bytes: 1024 * 1024 };

const itemOf = ({ tag, data }: SaltEvent): Buffer => packMap({ tag }, { data });

export class EventReturner {
  readonly following: Following;
  private readonly wants: (tag: string) => boolean;
  private readonly plain = new Fifo<Buffer>();
  private plainBytes = 0;
  private dropped = 0;
  private readonly pump: Pump;
  private readonly lanes: Record<"plain" | "stored", Lane>;
  private follower: JobFollower | undefined;
  /** What `event_return_queue` still holds back: plain events from this number on, and these of the store. */
  private held = { plainFrom: 0, seqs: [] as number[] };
  private releasedSeq = 0;
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly courier: Courier,
    bus: Bus,
  ) {
    const { life, handover, warnings } = context;
    const { returner } = courier;
    const tags = settings.event_return_whitelist.length > 0 ? settings.event_return_whitelist : ["*"];
    const [allowed, denied] = [compileGlobs(tags), compileGlobs(settings.event_return_blacklist)];
    this.wants = (tag) => allowed(tag) && !denied(tag);
    this.following = { name: `event_return ${returner}`, tags, page: PAGE, take: (...page) => this.take(...page) };
    this.lanes = {
      plain: this.laneWith(async (place) => this.plainPage(place + 1, this.plain.end)),
      stored: this.laneWith(async (seq) => (await this.follower?.peek(seq, (events) => this.wantedIn(events))) ?? []),
    };
    this.pump = life.pump("sending events to a returner", () => this.sendPlain());
    bus.listen({
      wants: this.wants,
      heard: ({ tag, data }, secondTag) => {
        for (const each of [tag, secondTag]) if (each && this.wants(each)) this.queue(itemOf({ tag: each, data }));
      },
    });

    const keptAs = `events for ${returner}`;
    for (const item of handover.kept(keptAs, z.array(z.instanceof(Buffer))) ?? []) this.queue(Buffer.from(item));
    handover.keep(keptAs, () => [...this.plain]);
    life.whenStopping(() => life.restarting || this.release());
    life.drainUntil(() => this.pump.idle);
    life.whenStopped(() => {
      this.cancelTimer?.();
      if (life.restarting || this.plain.length === 0) return;
      warnings.add("stopped with events that a returner had not taken", { returner }, this.plain.length);
    });
  }

  get status(): object {
    return { ...this.courier.figures, events_waiting: this.plain.length, events_dropped: this.dropped };
  }

  start(follower: JobFollower): void {
    this.follower = follower;
    follower.start();
    this.pump.wake();
  }

  /** Each has its own part of the queue, so one that is down costs the others nothing. */
  private get bytesMax(): number {
    return this.context.budget.quotas.returners.bytesMax / this.settings.event_return.length;
  }

  private count(bytes: number): void {
    const quota = this.context.budget.quotas.returners;
    this.plainBytes += bytes;
    if (bytes > 0) quota.take(bytes);
    else quota.give(-bytes);
  }

  private queue(item: Buffer): void {
    if (this.plainBytes > this.bytesMax) {
      this.dropped++;
      this.context.warnings.add("dropped events for a returner that fell behind", { returner: this.courier.returner });
      return;
    }
    this.plain.push(item);
    this.count(ENTRY_BYTES + item.length);
    this.releaseIfDue(this.plainBytes > this.bytesMax / 2 || this.context.life.stopping);
  }

  private releaseIfDue(pressed: boolean): void {
    const { event_return_queue: enough, event_return_queue_max_seconds: seconds } = this.settings;
    const count = this.plain.end - this.held.plainFrom + this.held.seqs.length;
    if (count === 0) return;
    if (pressed || count >= enough) this.release();
    else if (seconds > 0) this.cancelTimer ??= this.context.io.clock.after(seconds * 1000, () => this.release());
  }

  private release(): void {
    const lastSeq = this.held.seqs.at(-1);
    this.held = { plainFrom: this.plain.end, seqs: [] };
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    this.pump.wake();
    if (lastSeq === undefined) return;
    this.releasedSeq = lastSeq;
    this.follower?.wake();
  }

  private laneWith(behind: Route<Parcel>["behind"]): Lane {
    const options = { least: this.settings.event_return_queue };
    const send = (parcels: Parcel[]) =>
      this.courier.attempt(
        "events",
        parcels.map(({ item }) => item),
        options,
      );
    return new Lane(this.context, this.courier, { kind: "events", send, behind });
  }

  private plainPage(from: number, end: number): Parcel[] {
    const parcels: Parcel[] = [];
    let bytes = 0;
    for (let place = from; place < end && parcels.length < PAGE.items && bytes < PAGE.bytes; place++) {
      const item = this.plain.at(place) as Buffer;
      parcels.push({ place, item });
      bytes += item.length;
    }
    return parcels;
  }

  private async sendPlain(): Promise<boolean> {
    if (!this.follower || this.context.life.restarting) return false;
    const parcels = this.plainPage(this.plain.first, this.held.plainFrom);
    const done = await this.lanes.plain.deliver(parcels);
    for (const { item } of parcels.slice(0, done)) {
      this.plain.shift();
      this.count(-ENTRY_BYTES - item.length);
    }
    return done > 0;
  }

  private wantedIn(events: JobEvent[]): Parcel[] {
    return events.filter(({ tag }) => this.wants(tag)).map((event) => ({ place: event.seq, item: itemOf(event) }));
  }

  private async take(events: JobEvent[], more: boolean): Promise<{ before: number } | undefined> {
    const wanted = this.wantedIn(events);
    this.held.seqs = wanted.map(({ place }) => place).filter((seq) => seq > this.releasedSeq);
    this.releaseIfDue(more);
    const next = wanted[await this.lanes.stored.deliver(wanted.filter(({ place }) => place <= this.releasedSeq))];
    return next && { before: next.place };
  }
}
