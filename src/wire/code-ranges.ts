export type CodeRange = readonly [low: number, high: number];

/** A test for code points that is quick however many ranges a hostile pattern lists. */
export function inRanges(ranges: readonly CodeRange[]): (code: number) => boolean {
  const lows: number[] = [];
  const highs: number[] = [];
  for (const [low, high] of ranges.toSorted(([a], [b]) => a - b)) {
    lows.push(low);
    highs.push(Math.max(high, highs.at(-1) ?? high));
  }
  return (code) => {
    let begun = 0;
    for (let end = lows.length; begun < end; ) {
      const middle = (begun + end) >> 1;
      if ((lows[middle] as number) <= code) begun = middle + 1;
      else end = middle;
    }
    return begun > 0 && code <= (highs[begun - 1] as number);
  };
}

export const codeOf = (character: string): number => character.codePointAt(0) as number;
