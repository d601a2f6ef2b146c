/** The dates of a schedule, in local time. Salt's dateutil takes almost any text; these are its unambiguous forms. */

/** What a text leaves out is taken from the day on which it is read, so `5pm` is each day's and `Monday` each week's. */
export type LooseDate = (todayMs: number) => number;

const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTHS = "january february march april may june july august september october november december".split(" ");
const TIME =
  /(?:^|[ t])(?<hour>\d\d?)(?:(?::(?<minute>\d\d)(?::(?<second>\d\d))?) ?(?<half>[ap]m)?| ?(?<alone>[ap]m))$/;
const DATES = [
  /^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)$/,
  /^(?<month>\d\d?)\/(?<day>\d\d?)\/(?<year>\d{4})$/,
  /^(?<month>[a-z]+) (?<day>\d\d?),? (?<year>\d{4})$/,
  /^(?<day>\d\d?) (?<month>[a-z]+),? (?<year>\d{4})$/,
];
const DIRECTIVES = new Map(Object.entries({ Y: "year", m: "month", d: "day", H: "hour", M: "minute", S: "second" }));

type Parts = Partial<Record<string, string>>;

const indexAmong = (names: string[], word: string): number =>
  names.findIndex((name) => [name, name.slice(0, 3)].includes(word));

function timeOf({
  hour = "0",
  minute = "0",
  second = "0",
  alone,
  half = alone,
}: Parts): [number, number, number] | undefined {
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  return [half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour), Number(minute), Number(second)];
}

function momentOf({ year, month = "", day, ...rest }: Parts): number | undefined {
  const time = timeOf(rest);
  const index = /^\d/.test(month) ? Number(month) - 1 : indexAmong(MONTHS, month);
  const date = time && new Date(Number(year), index, Number(day), ...time);
  return date?.getMonth() === index && date.getDate() === Number(day) ? date.getTime() : undefined;
}

export function parseDate(text: string): LooseDate {
  const written = text.trim().toLowerCase().replaceAll(/\s+/g, " ");
  const clock = TIME.exec(written);
  const day = written.slice(0, clock?.index).replace(/,$| at$/, "");
  const date = DATES.map((form) => form.exec(day)?.groups).find(Boolean);
  const moment = date && momentOf({ ...date, ...clock?.groups });
  if (moment !== undefined) return () => moment;

  const [time, weekday] = [timeOf(clock?.groups ?? {}), indexAmong(WEEKDAYS, day)];
  if (!time || (day === "" ? !clock : weekday < 0)) {
    throw new Error(`"${text}" is not a date that Brine reads; write it as 5:00pm, Monday 17:00 or 2026-01-31 17:00`);
  }
  return (todayMs) => {
    const today = new Date(todayMs);
    const ahead = weekday < 0 ? 0 : (weekday - today.getDay() + 7) % 7;
    return new Date(today.getFullYear(), today.getMonth(), today.getDate() + ahead, ...time).getTime();
  };
}

/** As Python's `strptime`, for formats made of numbers. */
export function parseFormatted(text: string, format: string): number {
  const pattern = format.replaceAll(/%(.?)|[^%]+/g, (literal, letter?: string) => {
    if (letter === undefined) return RegExp.escape(literal);
    if (!DIRECTIVES.has(letter)) throw new Error(`%${letter} is not supported in a date's format`);
    return `(?<${DIRECTIVES.get(letter)}>${letter === "Y" ? "\\d{4}" : "\\d\\d?"})`;
  });
  const parts = new RegExp(`^${pattern}$`, "i").exec(text)?.groups;
  const moment = parts && momentOf({ year: "1900", month: "1", day: "1", ...parts });
  if (moment === undefined) throw new Error(`"${text}" does not fit ${format}`);
  return moment;
}
