/** The form of a table of verdicts on Salt's settings. */

export type Verdict = "honoured" | "bridged" | "needless" | "ignored" | "refused";

/** Names are parted by spaces, and `*` in one stands for any text. `when` narrows the row to some values. */
export type Row = [names: string, why: string, when?: (value: unknown) => boolean];

/** The first row that fits decides, in this order. The first three kinds fit only a setting that is in use. */
export interface Table {
  /** A daemon does not start. `why` says what would have happened. */
  refused: Row[];
  /** Brine cannot honour it, but going on loses no data and lets nobody in. `why` says what happens. */
  ignored?: Row[];
  /** Handed to the bridge, and of no use without it. */
  needsSalt?: Row[];
  honoured?: Row[];
  /** Read by the site's Salt whenever the bridge is at work. */
  bridged?: Row[];
  needless?: Row[];
}

export const isEmpty = (value: unknown): boolean =>
  !value || (typeof value === "object" && Object.keys(value).length === 0);

export const namesOf = ([names]: Row): string[] => names.split(" ");

function matches(pattern: string, setting: string): boolean {
  if (!pattern.includes("*")) return pattern === setting;
  return new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`, "s").test(setting);
}

export const rowsFor = (rows: Row[] | undefined, setting: string): Row[] =>
  (rows ?? []).filter((row) => namesOf(row).some((pattern) => matches(pattern, setting)));

/** For a name, a mapping from names, or a list of either. */
export const namesIn = (value: unknown): string[] =>
  [value ?? []].flat().flatMap((entry) => (entry instanceof Object ? Object.keys(entry) : String(entry)));

export function hasOtherThan(...known: string[]): (value: unknown) => boolean {
  return (value) => namesIn(value).some((name) => !known.includes(name));
}

/** A stock minion saves its own housekeeping jobs, named `__...`, to `minion.d/_schedule.conf`. */
export const hasOwnJobs = (schedule: unknown): boolean =>
  Object.keys(schedule || {}).some((job) => !/^(__|enabled$)/.test(job));

export const isMinionsSchedule = (schedule: unknown): boolean =>
  !hasOwnJobs(schedule) && Object.keys(schedule || {}).some((job) => job.startsWith("__"));
