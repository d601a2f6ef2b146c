/** The returner of `master_job_cache` or `ext_job_cache`, which is told of every job and perhaps of its returns. */
import type { Context } from "../../../flow/context.ts";
import { within } from "../../../io/timing.ts";
import type { Following, JobEvent } from "../../../jobs/job-follower.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack, packMap } from "../../../wire/msgpack.ts";
import type { Courier } from "./courier.ts";

const REMEMBERED_MAX = 1000;
/** Salt 3008's client gives a publish 30 s, whatever its timeout. */
const WAIT_MS_MAX = 20_000;

export class JobCache {
  readonly following: Following;
  /** Whether each recent job has been saved. Two workers must not save the same one at once. */
  private readonly saves = new Map<string, Promise<boolean>>();

  constructor(
    private readonly context: Context,
    private readonly courier: Courier,
    name: string,
    withReturns: boolean,
  ) {
    const tags = [withReturns ? "salt/job/*" : "salt/job/*/new"];
    this.following = { name, tags, take: (events) => this.take(events, withReturns) };
  }

  get status(): object {
    return this.courier.figures;
  }

  /** For Salt's client, which looks its job up once and would not wait for one that it cannot find. */
  async saveNow(jid: string, load: Buffer, minions: string[], waitMs: number): Promise<void> {
    const saving = this.save(jid, load, pack(minions));
    const what = `answer from the returner ${this.courier.returner}`;
    await within(this.context.io.clock, Math.min(Math.round(waitMs), WAIT_MS_MAX), what, saving);
  }

  private save(jid: string, load: Buffer, minions: Buffer): Promise<boolean> {
    const saving = this.saves.getOrInsertComputed(jid, async () => {
      const item = packMap({}, { load: new Fields(load, "a job").rewrite([], { jid }), minions });
      const saved = (await this.courier.attempt("jobs", [item])) > 0;
      if (!saved) this.saves.delete(jid);
      return saved;
    });
    if (this.saves.size > REMEMBERED_MAX) this.saves.delete(this.saves.keys().next().value as string);
    return saving;
  }

  private async saveUnlessStopping({ jid, data }: JobEvent, load: Buffer): Promise<boolean> {
    const minions = new Fields(data, "a job").needRaw("minions");
    while (!this.context.life.stopping && (await this.courier.mayTry())) {
      if (await this.save(jid, load, minions)) return true;
    }
    return false;
  }

  /** A page's jobs go first, since none comes after its returns, and the returns then go together. */
  private async take(events: JobEvent[], withReturns: boolean): Promise<{ before: number } | undefined> {
    const returns = events.filter(({ minion }) => withReturns && minion !== null);
    for (const event of events) {
      if (event.load && !(await this.saveUnlessStopping(event, event.load))) return { before: 0 };
    }
    const items = returns.map(({ data }) => data);
    const next = returns[await this.courier.deliver("returns", items)];
    return next && { before: next.seq };
  }
}
