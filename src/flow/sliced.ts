import type { Clock } from "../io/io.ts";
import { nextTurn } from "../io/timing.ts";
import type { Sliced } from "../wire/parts.ts";

/** Does one slice in each turn of the event loop. */
export async function runSliced<Result>(clock: Pick<Clock, "soon">, work: Sliced<Result>): Promise<Result> {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    await nextTurn(clock);
  }
}
