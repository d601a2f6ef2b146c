import { spreadOf } from "../figures.ts";

export interface Trend {
  /** The median. */
  level: number;
  /** From the first sample to the last, along the fitted line. */
  growth: number;
}

/** The line's slope is the median of those between all pairs of samples (Theil-Sen), so spikes do not tilt it. */
export function trendOf(points: readonly (readonly [time: number, value: number])[]): Trend {
  const slopes = points.flatMap(([time, value], index) =>
    points.slice(index + 1).map(([laterTime, laterValue]) => (laterValue - value) / (laterTime - time)),
  );
  const span = (points.at(-1)?.[0] ?? 0) - (points[0]?.[0] ?? 0);
  return { level: spreadOf(points.map(([, value]) => value)).median, growth: spreadOf(slopes).median * span };
}
