/** Reads the texts in one job that say when. What Brine declines is left to Salt, if the host has one. */
import { messageOf } from "../../observe/message.ts";
import { Page, type Question } from "./almanac.ts";
import { parseCron } from "./cron.ts";
import { type LooseDate, parseDate, parseFormatted } from "./dates.ts";

export class TimeReader {
  readonly pages: Page[] = [];

  constructor(
    private readonly job: string,
    private readonly hasSalt: boolean,
  ) {}

  /** The function gives the first time after the one that it is given. */
  cron(text: string): (afterMs: number) => number | undefined {
    return this.read(
      { cron: text },
      () => parseCron(text),
      (page) => (afterMs) => page.times.find(([, time]) => time > afterMs)?.[1],
    );
  }

  date(text: string): LooseDate {
    return this.read({ date: text }, () => parseDate(text), dateOn);
  }

  formatted(text: string, format = "%Y-%m-%dT%H:%M:%S"): LooseDate {
    const here = (): LooseDate => {
      const moment = parseFormatted(text, format);
      return () => moment;
    };
    return this.read({ date: text, format }, here, dateOn);
  }

  private read<Time>(question: Question, here: () => Time, fromPage: (page: Page) => Time): Time {
    try {
      return here();
    } catch (error) {
      if (!this.hasSalt) throw new Error(`${messageOf(error)} (other forms need Salt on this host)`);
      const page = new Page(this.job, question);
      this.pages.push(page);
      return fromPage(page);
    }
  }
}

/** A date that is not known yet is neither before nor after any other. */
function dateOn(page: Page): LooseDate {
  return (todayMs) => page.at(todayMs) ?? Number.NaN;
}
