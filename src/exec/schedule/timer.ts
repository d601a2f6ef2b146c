/** Says when one job is due. It has no clock of its own, and its state is plain data. */
import { z } from "zod";
import type { Timing } from "./timing.ts";

const time = z.number().nullable();
export const TimerState = z.object({
  starting: z.boolean(),
  /** Its next time, with its splay. */
  due: time,
  /** The end of a range in which it was skipped, if it is to run then. */
  putOff: time,
  lookedAt: z.number(),
});
export type TimerState = z.infer<typeof TimerState>;

export interface TimerOptions {
  /** Salt's `loop_interval`: how late a run at a set time may be. */
  graceMs: number;
  random(): number;
  hasStandIn: boolean;
}

/** "stand-in" is a run that was skipped, for which `skip_function` is called if there is one. */
export type Turn = "run" | "stand-in" | undefined;

export class Timer {
  readonly state: TimerState;

  /** `from` is the state of an earlier timer, or else when the job last ran, or 0. */
  constructor(
    private readonly timing: Timing,
    private readonly options: TimerOptions,
    nowMs: number,
    from: TimerState | number,
  ) {
    if (typeof from !== "number") {
      this.state = from;
      return;
    }
    const lookedAt = Math.max(from, nowMs - options.graceMs);
    this.state = { starting: true, due: null, putOff: null, lookedAt };
    this.plan(timing.intervalMs === undefined && timing.catchesUp ? lookedAt : nowMs);
  }

  look(nowMs: number): Turn {
    const { state, timing } = this;
    const { starting, lookedAt, putOff } = state;
    if (!timing.pages.every((page) => page.covers(nowMs))) return undefined;
    // Salt may since have told of a time.
    if (state.due === null && timing.pages.length > 0) this.plan(lookedAt);
    Object.assign(state, { starting: false, lookedAt: nowMs });
    // The clock was set back. A set time stays, so that it does not come twice.
    if (nowMs < lookedAt && timing.intervalMs !== undefined && state.due !== null) state.due -= lookedAt - nowMs;

    const isDue = state.due !== null && state.due <= nowMs;
    const isAtStart = starting && timing.onStart !== "never";
    const isExtra =
      timing.extra.some((at) => lookedAt < at(nowMs) && at(nowMs) <= nowMs) || (putOff !== null && putOff < nowMs);
    if (!isDue && !isAtStart && !isExtra) return undefined;
    if (isExtra) state.putOff = null;

    const verdict = starting && timing.onStart === "always" ? "run" : timing.verdict(nowMs, this.options.graceMs);
    state.putOff = timing.putOffUntil(nowMs) ?? state.putOff;
    if (isDue || timing.intervalMs !== undefined) this.plan(nowMs);
    return verdict === "run" ? "run" : verdict === "out of season" ? undefined : this.missed(verdict, nowMs);
  }

  private missed(verdict: "out of range" | "skipped", nowMs: number): Turn {
    const { timing, state } = this;
    if (this.options.hasStandIn) return "stand-in";
    // As in Salt, a job that repeats then runs as soon as its range begins.
    if (verdict === "out of range" && timing.intervalMs !== undefined) state.due = nowMs;
    return undefined;
  }

  private plan(afterMs: number): void {
    const { intervalMs, next, splaySeconds } = this.timing;
    const [least, most] = splaySeconds;
    const slot = intervalMs === undefined ? next(afterMs) : afterMs + intervalMs;
    const splayMs = 1000 * (least + Math.floor(this.options.random() * (most - least + 1)));
    this.state.due = slot === undefined ? null : slot + splayMs;
  }
}
