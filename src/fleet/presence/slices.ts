import type { Clock } from "../../io/io.ts";
import { nextTurn } from "../../io/timing.ts";

const ITEMS_PER_TURN = 1000;

/** Gives the event loop its turn back between slices. */
export async function inSlices<Item>(clock: Clock, items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % ITEMS_PER_TURN === 0) await nextTurn(clock);
  }
}
