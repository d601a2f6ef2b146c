import { formatStamp } from "../../src/wire/events.ts";
import { pack, packMap } from "../../src/wire/msgpack.ts";
import type { Admission } from "./credentials.ts";
import { outcomeOf, outcomesOf } from "./functions.ts";
import { grainsOf } from "./grains.ts";
import { highstate, STATE_FUNCTIONS } from "./highstate.ts";
import type { Identity } from "./identities.ts";
import type { Job } from "./job.ts";
import { Link, type LinkContext } from "./link.ts";

export interface MinionContext extends LinkContext {
  firstIndex: number;
  grains: boolean;
  resultBytes: number;
}

/** A request's own fields: plain values, and ones that are already packed. */
export type Load = readonly [values: Record<string, unknown>, packed?: Record<string, Buffer>];

export interface MinionEvent {
  tag: string;
  data: Record<string, unknown>;
}

/** A finished job is queued as itself, so that a million waiting returns cost a pointer each. */
type Queued = Job | { load: Buffer; done(acknowledged: boolean): void };

export class SwarmMinion {
  private readonly link: Link;
  private readonly running = new Map<string, Job>();
  private readonly queue: Queued[] = [];
  /** Made when they are needed, and never kept. */
  private readonly grains: (() => Record<string, unknown>) | undefined;

  constructor(
    readonly id: string,
    private readonly index: number,
    identity: Identity,
    private readonly context: MinionContext,
  ) {
    this.link = new Link(id, identity, context);
    this.grains = context.grains ? () => grainsOf(id, context.firstIndex + index) : undefined;
  }

  get subscribed(): boolean {
    return this.link.subscribed;
  }

  /** Requests that are waiting or under way. */
  get unanswered(): number {
    return this.queue.length;
  }

  /** A single try at a sign-in, before `start`. */
  knock(): Promise<Admission> {
    return this.link.credentials.knock();
  }

  /** Resolves once it has subscribed, and its request for pillar and its start events have been answered. */
  start(): Promise<void> {
    return new Promise((resolve, reject) => {
      let pillar: Promise<void> | undefined;
      const connected = async (): Promise<void> => {
        pillar ??= this.grains && this.link.requestPillar(this.grains());
        await pillar;
        await this.announce();
      };
      this.link
        .run(
          () => void connected().then(resolve, reject),
          (job) => this.receive(job),
        )
        .then(resolve, reject);
    });
  }

  stop(): void {
    this.link.stop();
  }

  /** Sends any sealed request, in turn with returns, and tells whether it was acknowledged. */
  send([values, packed]: Load): Promise<boolean> {
    const load = packed ? packMap(values, packed) : pack(values);
    return new Promise((done) => this.enqueue({ load, done }));
  }

  /** One event goes in Salt's single form, and several as one batch. */
  async fire(...events: MinionEvent[]): Promise<boolean> {
    const fields = events.length === 1 ? events[0] : { events };
    const acknowledged = await this.send([{ cmd: "_minion_event", pretag: null, ...fields }]);
    if (acknowledged) this.context.ledger.counts.eventsAcknowledged += events.length;
    return acknowledged;
  }

  signInBeside(): Promise<void> {
    return this.link.signInBeside();
  }

  /** Ends its `swarm.hold` jobs. */
  release(): void {
    for (const job of this.running.values()) if (job.fun === "swarm.hold") this.finish(job);
  }

  private async announce(): Promise<void> {
    const data = `Swarm minion ${this.id} is up`;
    for (const tag of ["minion_start", `salt/minion/${this.id}/start`]) {
      await this.send([{ cmd: "_minion_event", pretag: null, tag, data }]);
    }
  }

  private receive(job: Job): void {
    if (!job.matches(this.id, this.grains) || !this.context.ledger.noteDelivery(job, this.index)) return;
    this.running.set(job.jid, job);
    if (job.fun === "test.sleep") this.finishAfter(job, Number(job.arg[0]));
    else if (job.fun === "swarm.sign") this.finishAfter(job, Math.random() * Number(job.arg[1] ?? 0));
    else if (job.fun !== "swarm.hold") this.finish(job);
  }

  private finishAfter(job: Job, seconds: number): void {
    void this.link.wait(1000 * seconds).then(() => this.finish(job));
  }

  private finish(job: Job): void {
    this.running.delete(job.jid);
    this.enqueue(job);
  }

  private enqueue(request: Queued): void {
    if (this.queue.push(request) === 1) void this.sendQueued();
  }

  private async sendQueued(): Promise<void> {
    for (let next = this.queue[0]; next; next = this.queue[0]) {
      const startMs = performance.now();
      const acknowledged = await ("load" in next
        ? this.link.request([next.load])
        : this.link.request([next.echoed, this.resultOf(next)], next));
      this.queue.shift();
      if ("load" in next) next.done(acknowledged);
      else if (acknowledged) this.context.ledger.noteAcknowledged(next, this.index, performance.now() - startMs);
    }
  }

  private resultOf(job: Job): Buffer {
    const _stamp = `${formatStamp(Date.now())}+00:00`;
    if (job.fun.includes(",")) return pack({ ...outcomesOf(job, this.id), _stamp });
    if (!STATE_FUNCTIONS.has(job.fun)) return pack({ ...outcomeOf(job, this.id, this.running), _stamp });
    const values = { retcode: 0, success: true, out: "highstate", _stamp };
    return packMap(values, { return: highstate(this.context.resultBytes) });
  }
}
