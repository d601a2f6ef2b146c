/**
 * Five-field cron expressions, in local time. Each must mean what it does to Salt's croniter or be refused, and a
 * library would give its own meaning to the extensions.
 */
const DAY_NAMES = "sun mon tue wed thu fri sat".split(" ");
const MONTH_NAMES = "- jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const ALIASES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
]);
/** The 29th of February can be eight years away. */
const DAYS_MAX = 9 * 366;

function valuesOf(field: string, least: number, most: number, names: string[] = []): number[] {
  const numberOf = (word: string): number =>
    names.includes(word) ? names.indexOf(word) : Number(/^\d+$/.exec(word)?.[0]);
  // Sunday is 0, and also 7 where that is written or where it ends a range.
  const isWeek = names === DAY_NAMES;
  const values = field.split(",").flatMap((part) => {
    const [, from = "", to, step] = /^(\*|\w+)(?:(?<!\*)-(\w+))?(?:\/(\d+))?$/.exec(part) ?? [];
    const first = from === "*" ? least : numberOf(from);
    const isRange = from === "*" || to !== undefined || step !== undefined;
    const written = to === undefined ? most - Number(isWeek) : numberOf(to);
    const last = !isRange ? first : isWeek && written === 0 ? most : written;
    const stride = Number(step ?? 1);
    // To croniter a range of one, like one that runs backwards, goes once round.
    const fits = first >= least && last <= most && (!isRange || first < last) && stride > 0;
    if (!fits) throw new Error(`"${part}" is not supported in cron`);
    return Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, index) => first + index * stride);
  });
  return values.map((value) => (isWeek ? value % 7 : value));
}

/** The function gives the first time after the one that it is given. */
export function parseCron(text: string): (afterMs: number) => number | undefined {
  const written = text.trim().toLowerCase();
  const [minute = "", hour = "", day = "", month = "", weekday, ...rest] = (ALIASES.get(written) ?? written).split(
    /\s+/,
  );
  if (weekday === undefined || rest.length > 0) throw new Error(`cron needs five fields, and "${text}" has not`);
  const [minutes, hours, days] = [valuesOf(minute, 0, 59), valuesOf(hour, 0, 23), valuesOf(day, 1, 31)];
  const [months, weekdays] = [valuesOf(month, 1, 12, MONTH_NAMES), valuesOf(weekday, 0, 7, DAY_NAMES)];
  // If both kinds of day are restricted, either will do.
  const either = [day, weekday].every((field) => !field.split(",").includes("*"));

  return (afterMs) => {
    const from = new Date(afterMs);
    for (let ahead = 0; ahead < DAYS_MAX; ahead++) {
      const date = new Date(from.getFullYear(), from.getMonth(), from.getDate() + ahead, 12);
      const fits = [days.includes(date.getDate()), weekdays.includes(date.getDay())];
      if (!months.includes(date.getMonth() + 1) || (either ? !fits.includes(true) : fits.includes(false))) continue;
      const times = hours.flatMap((hour) => minutes.map((minute) => new Date(date).setHours(hour, minute)));
      const later = times.filter((ms) => ms > afterMs);
      if (later.length > 0) return Math.min(...later);
    }
    return undefined;
  };
}
