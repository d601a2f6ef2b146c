/** When one job of a schedule runs, from the options that Salt has for that. Times are on the wall clock. */
import { z } from "zod";
import * as is from "../../config/values.ts";
import { messageOf } from "../../observe/message.ts";
import type { Page } from "./almanac.ts";
import type { LooseDate } from "./dates.ts";
import type { TimeReader } from "./time-reader.ts";

const DAY_MS = 86_400_000;
const UNITS = { seconds: 1000, minutes: 60_000, hours: 3_600_000, days: DAY_MS };

/** A schema whose `read` may throw. */
const parsed = <In, Out>(schema: z.ZodType<In>, read: (value: In) => Out) =>
  schema.transform((input, context): Out => {
    try {
      return read(input);
    } catch (error) {
      context.issues.push({ code: "custom", message: messageOf(error), input });
      return z.NEVER;
    }
  });

const amount = is
  .number("expected a number, 0 or more", (value) => value >= 0)
  .transform(Math.trunc)
  .optional();
const whole = z.int("expected a whole number of seconds").min(0, "expected 0 or more seconds");

function optionsFor(reader: TimeReader) {
  const date = parsed(z.string("expected a date or a time, in quotes"), (text) => reader.date(text));
  const span = z.object({ start: date, end: date, invert: z.unknown().optional() }, "expected a start and an end");
  const moments = z.array(
    parsed(z.object({ time: z.string(), time_fmt: z.string() }), (at) => reader.formatted(at.time, at.time_fmt)),
  );
  return z.object({
    seconds: amount,
    minutes: amount,
    hours: amount,
    days: amount,
    when: is.listOf(date).optional(),
    cron: parsed(z.string("expected a cron expression, in quotes"), (text) => reader.cron(text)).optional(),
    once: z.string("expected a date").optional(),
    once_fmt: z.string().optional(),
    splay: z
      .union([z.null(), whole, z.object({ start: whole, end: whole })], "expected seconds, or a start and an end")
      .optional(),
    run_on_start: z.unknown().optional(),
    range: span.optional(),
    skip_during_range: span.nullish(),
    run_after_skip_range: z.unknown().optional(),
    skip_explicit: moments.optional(),
    run_explicit: moments.optional(),
    after: date.optional(),
    until: date.optional(),
  });
}
type Options = z.output<ReturnType<typeof optionsFor>>;

export interface Timing {
  /** For a job that repeats. The next run is counted from the last. */
  intervalMs: number | undefined;
  /** For any other. */
  next(afterMs: number): number | undefined;
  /** Whether it is run late if its time has only just passed when the schedule starts. */
  catchesUp: boolean;
  /** "always" takes no notice of `verdict`. */
  onStart: "always" | "if allowed" | "never";
  splaySeconds: [least: number, most: number];
  /** Times at which it runs besides. */
  extra: LooseDate[];
  /** What Salt works out for it. Nothing else here holds at a time that these do not cover. */
  pages: Page[];
  /** `graceMs` is how long after a time in `skip_explicit` a run is skipped. */
  verdict(nowMs: number, graceMs: number): "run" | "out of range" | "skipped" | "out of season";
  /** The end of the skipped range that this time is in, if the job is to run then. */
  putOffUntil(nowMs: number): number | undefined;
}

/** Undefined for a job that has no time. Throws an error that names the option at fault. */
export function timingOf(written: unknown, reader: TimeReader): Timing | undefined {
  const { data: options, error } = optionsFor(reader).safeParse(written);
  if (error)
    throw new Error(
      `${error.issues[0]?.path.filter((step) => typeof step === "string").join(".")}: ${error.issues[0]?.message}`,
    );
  const units = (Object.keys(UNITS) as (keyof typeof UNITS)[]).filter((unit) => options[unit] !== undefined);
  const kinds = [
    ...units.slice(0, 1),
    ...(["when", "cron", "once"] as const).filter((kind) => options[kind] !== undefined),
  ];
  if (kinds.length === 0) return undefined;
  if (kinds.length > 1) throw new Error(`${kinds.join(" and ")} cannot be used together`);
  const intervalMs =
    units.length > 0 ? units.reduce((ms, unit) => ms + (options[unit] ?? 0) * UNITS[unit], 0) : undefined;
  const { splay, run_on_start: onStart, skip_during_range: skipped } = options;
  const splaySeconds: [number, number] =
    typeof splay === "number" ? [Math.min(1, splay), splay] : [splay?.start ?? 0, splay?.end ?? 0];
  if (splaySeconds[1] < splaySeconds[0]) throw new Error("splay: its end is before its start");
  for (const name of ["range", "skip_during_range"] as const) checkOrder(name, options[name]);

  return {
    intervalMs,
    next: nextOf(options, reader),
    catchesUp: options.cron === undefined,
    onStart: onStart ? "always" : onStart === undefined && intervalMs !== undefined ? "if allowed" : "never",
    splaySeconds,
    extra: options.run_explicit ?? [],
    pages: reader.pages,
    verdict: (nowMs, graceMs) => verdictOf(options, nowMs, graceMs),
    putOffUntil: (nowMs) =>
      options.run_after_skip_range && skipped && isWithin(skipped, nowMs) ? skipped.end(nowMs) : undefined,
  };
}

type Span = { start: LooseDate; end: LooseDate };

const isWithin = ({ start, end }: Span, nowMs: number): boolean => start(nowMs) <= nowMs && nowMs <= end(nowMs);

/** Salt never runs a job whose range passes midnight. Any day of a week will do to find that out. */
function checkOrder(name: string, span: Span | null | undefined): void {
  const week = Array.from({ length: 7 }, (_, day) => day * DAY_MS);
  const isFixed = ({ start, end }: Span): boolean =>
    (start(0) === start(30 * DAY_MS)) !== (end(0) === end(30 * DAY_MS));
  if (span && !isFixed(span) && week.every((ms) => span.end(ms) <= span.start(ms))) {
    throw new Error(`${name}: its end must be after its start; for one that passes midnight, use range with invert`);
  }
}

function nextOf({ cron, once, once_fmt, when = [] }: Options, reader: TimeReader): Timing["next"] {
  if (cron) return cron;
  const dates = once === undefined ? when : [reader.formatted(once, once_fmt)];
  return (afterMs) => {
    const tomorrow = new Date(afterMs).setHours(36);
    const later = dates.flatMap((date) => [date(afterMs), date(tomorrow)]).filter((ms) => ms > afterMs);
    return later.length > 0 ? Math.min(...later) : undefined;
  };
}

function verdictOf(options: Options, nowMs: number, graceMs: number): ReturnType<Timing["verdict"]> {
  const { range, skip_during_range: skipped, skip_explicit = [], after, until } = options;
  if ((after && after(nowMs) >= nowMs) || (until && until(nowMs) <= nowMs)) return "out of season";
  if (skipped && isWithin(skipped, nowMs)) return "skipped";
  if (skip_explicit.some((at) => at(nowMs) <= nowMs && nowMs <= at(nowMs) + graceMs)) return "skipped";
  return range && isWithin(range, nowMs) === Boolean(range.invert) ? "out of range" : "run";
}
