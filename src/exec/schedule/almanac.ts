/** The times that Brine does not read itself. Salt works them out some days ahead. See salt/bridge/tasks/schedule.py. */
import { z } from "zod";
import type { Bridge } from "../../content/bridge/bridge.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { pack, unpack } from "../../wire/msgpack.ts";

const LOOK_MS = 10_000;

export type Question = { cron: string } | { date: string } | { date: string; format: string };

/** All are local times. A cron expression has its next ones, and a date one for each day on which it may be read. */
const moment = z.string().transform((text) => new Date(text).getTime());
const Answers = z.array(
  z.union([z.object({ error: z.string() }), z.object({ until: moment, times: z.array(z.tuple([moment, moment])) })]),
);

/** What Salt last said of one text. */
export class Page {
  from = 0;
  until = 0;
  /** Each with the time from which it holds. */
  times: [since: number, time: number][] = [];

  constructor(
    readonly job: string,
    readonly question: Question,
  ) {}

  covers(ms: number): boolean {
    return this.from <= ms && ms < this.until;
  }

  at(ms: number): number | undefined {
    return this.times.findLast(([since]) => since <= ms)?.[1];
  }
}

const localText = (ms: number): string =>
  new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 19);

/** Renews the pages when they are half used, so that a bridge which fails for a while costs no run. */
export function keepCurrent({ io, life, warnings }: Context, bridge: Pick<Bridge, "ask">, all: Page[]): void {
  let pages = all;
  let asking = false;
  const isFresh = ({ from, until }: Page, ms: number): boolean => from <= ms && ms < (from + until) / 2;

  async function renew(from: number): Promise<void> {
    const asked = pack({ now: localText(from), questions: pages.map(({ question }) => question) });
    const answers = Answers.parse(unpack(await bridge.ask("schedule.times", asked)));
    pages = pages.filter((page, index) => {
      const answer = answers[index] ?? { error: "it gave no answer" };
      if (!("error" in answer)) return Object.assign(page, answer, { from });
      warnings.add(`the scheduled job ${page.job} never runs, since Salt cannot read its time`, {
        ...page.question,
        cause: answer.error,
      });
      return false;
    });
  }

  async function look(): Promise<void> {
    const now = io.clock.now();
    if (life.stopping || asking || pages.every((page) => isFresh(page, now))) return;
    asking = true;
    await renew(now).catch((error) => {
      if (!life.stopping)
        warnings.add("could not ask Salt for the times of scheduled jobs", { cause: messageOf(error) });
    });
    asking = false;
  }

  if (pages.length === 0) return;
  void look();
  life.every(LOOK_MS, () => void look());
}
