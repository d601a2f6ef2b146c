import type { Life } from "../../flow/life.ts";
import type { Pump } from "../../flow/pump.ts";
import type { Link } from "./link.ts";
import type { LinkLane } from "./messages.ts";

/** So that an acknowledgement fits one frame, even if every item is refused. */
export const ITEMS_PER_COMMIT = 4000;

/** Resolves, once the items are on disk, with the numbers of those that are refused. It is repeated if it fails. */
export type CommitItems<Item> = (items: Item[]) => Promise<number[]>;

/** Commits a lane's messages in order, as many together as have gathered, and only then acknowledges them. */
export class LaneReceiver<Item> {
  private readonly messages: Item[][] = [];
  private readonly pump: Pump;

  constructor(life: Life, link: Link, lane: LinkLane, commit: CommitItems<Item>) {
    this.pump = life.passingPump("storing what a Brine peer sent", async () => {
      let items = 0;
      const beyond = this.messages.findIndex(({ length }) => {
        items += length;
        return items > ITEMS_PER_COMMIT;
      });
      const count = beyond < 0 ? this.messages.length : Math.max(1, beyond);
      if (count === 0 || life.stopping) return false;
      const refused = await commit(this.messages.slice(0, count).flat());
      this.messages.splice(0, count);
      link.acknowledge(lane, count, refused);
      return this.messages.length > 0;
    });
  }

  /** Once the daemon is stopping, it starts no more commits. */
  get idle(): boolean {
    return this.pump.idle;
  }

  add(items: Item[]): void {
    this.messages.push(items);
    this.pump.wake();
  }

  stop(): void {
    this.pump.stop();
  }
}
