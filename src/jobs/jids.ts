import type { Clock } from "../io/io.ts";
import { formatStamp } from "../wire/events.ts";

/** Salt's jids are the UTC time to the microsecond. These never repeat, even if the clock stands still or steps back. */
export function jidMaker(clock: Clock): () => string {
  let last = 0n;
  return () => {
    const now = BigInt(formatStamp(clock.now()).replaceAll(/\D/g, ""));
    last = now > last ? now : last + 1n;
    return String(last);
  };
}
