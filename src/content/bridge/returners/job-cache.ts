/** The returner of `master_job_cache` or `ext_job_cache`, which is told of every job and perhaps of its returns. */
import type { Context } from "../../../flow/context.ts";
import { within } from "../../../io/timing.ts";
import type { Following, JobEvent, JobFollower } from "../../../jobs/job-follower.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack, packMap } from "../../../wire/msgpack.ts";
import type { Courier, Receipt } from "./courier.ts";
import { Lane, type Parcel } from "./lane.ts";

const REMEMBERED_MAX = 1000;
/** Salt 3008's client gives a publish 30 s, whatever its timeout. */
const WAIT_MS_MAX = 20_000;

type JobParcel = Parcel & { jid: string };

const jobItem = (jid: string, load: Buffer, minions: Buffer): Buffer =>
  packMap({}, { load: new Fields(load, "a job").rewrite([], { jid }), minions });

const jobsIn = (events: JobEvent[]): JobParcel[] =>
  events.flatMap(({ seq, jid, load, data }) =>
    load ? [{ place: seq, jid, item: jobItem(jid, load, new Fields(data, "a job").needRaw("minions")) }] : [],
  );

const returnsIn = (events: JobEvent[]): Parcel[] =>
  events.filter(({ minion }) => minion !== null).map(({ seq, data }) => ({ place: seq, item: data }));

export class JobCache {
  readonly following: Following;
  /** How the saving of each recent job went. Two workers must not save the same one at once. */
  private readonly saves = new Map<string, Promise<Receipt>>();
  private readonly jobs: Lane<JobParcel>;
  private readonly returns: Lane;
  private follower: JobFollower | undefined;

  constructor(
    private readonly context: Context,
    private readonly courier: Courier,
    name: string,
    withReturns: boolean,
  ) {
    const tags = [withReturns ? "salt/job/*" : "salt/job/*/new"];
    this.following = { name, tags, take: (events) => this.take(events, withReturns) };
    this.jobs = new Lane(context, courier, {
      kind: "jobs",
      send: ([first]) => this.save(first as JobParcel),
      behind: async (seq) => (await this.follower?.peek(seq, jobsIn)) ?? [],
    });
    this.returns = new Lane(context, courier, {
      kind: "returns",
      send: (parcels) =>
        courier.attempt(
          "returns",
          parcels.map(({ item }) => item),
        ),
      behind: async (seq) => (await this.follower?.peek(seq, returnsIn)) ?? [],
    });
  }

  get status(): object {
    return this.courier.figures;
  }

  start(follower: JobFollower): void {
    this.follower = follower;
    follower.start();
  }

  /** For Salt's client, which looks its job up once and would not wait for one that it cannot find. */
  async saveNow(jid: string, load: Buffer, minions: string[], waitMs: number): Promise<void> {
    const saving = this.save({ jid, item: jobItem(jid, load, pack(minions)) });
    const what = `answer from the returner ${this.courier.returner}`;
    await within(this.context.io.clock, Math.min(Math.round(waitMs), WAIT_MS_MAX), what, saving);
  }

  private save({ jid, item }: { jid: string; item: Buffer }): Promise<Receipt> {
    const begun = this.saves.get(jid);
    if (begun) return begun.then((receipt) => ({ ...receipt, written: 0 }));
    const saving = this.courier.attempt("jobs", [item]).then((receipt) => {
      if (receipt.done === 0) this.saves.delete(jid);
      return receipt;
    });
    this.saves.set(jid, saving);
    if (this.saves.size > REMEMBERED_MAX) this.saves.delete(this.saves.keys().next().value as string);
    return saving;
  }

  /** A page's jobs go first, since none comes after its returns, and the returns then go together. */
  private async take(events: JobEvent[], withReturns: boolean): Promise<{ before: number } | undefined> {
    const jobs = jobsIn(events);
    if ((await this.jobs.deliver(jobs)) < jobs.length) return { before: 0 };
    const returns = withReturns ? returnsIn(events) : [];
    const next = returns[await this.returns.deliver(returns)];
    return next && { before: next.place };
  }
}
