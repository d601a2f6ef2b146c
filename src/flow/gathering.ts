import type { Clock } from "../io/io.ts";
import { nextTurn } from "../io/timing.ts";

/** What comes in one turn of the event loop is handled together, and shares one promise. */
export class Gathering<Item> {
  private open: { items: Item[]; handled: Promise<void> } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly handle: (items: Item[]) => Promise<void>,
  ) {}

  add(item: Item): Promise<void> {
    this.open ??= this.begin();
    this.open.items.push(item);
    return this.open.handled;
  }

  private begin(): { items: Item[]; handled: Promise<void> } {
    const items: Item[] = [];
    const handled = nextTurn(this.clock).then(() => {
      this.open = undefined;
      return this.handle(items);
    });
    return { items, handled };
  }
}
