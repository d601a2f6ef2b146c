/** Finds ids for which masters have accepted different keys. */

import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { nextTurn } from "../../io/timing.ts";
import { showFinger } from "../finger.ts";
import type { Keys } from "../keys.ts";
import type { Branch } from "./branch.ts";

const LOOKUPS_PER_TURN = 20_000;

export interface Claim {
  /** Empty for this master. */
  path: string[];
  finger: string;
}

export class Conflicts {
  readonly claims = new Map<string, Claim[]>();
  private readonly unchecked = new Set<string>();
  private readonly checking: Pump;

  constructor(
    private readonly context: Context,
    private readonly keys: Pick<Keys, "has" | "fingerOf" | "acceptedKey">,
    private readonly branches: ReadonlyMap<string, Branch>,
  ) {
    this.checking = context.life.pump("comparing the keys of the tree", async () => {
      await nextTurn(context.io.clock);
      await this.checkSome();
      return this.unchecked.size > 0;
    });
  }

  changed(id: string): void {
    if (this.branches.size === 0 && this.claims.size === 0) return;
    this.unchecked.add(id);
    this.checking.wake();
  }

  private async checkSome(): Promise<void> {
    const { keys } = this;
    const places = [...this.branches.values().flatMap(({ listing }) => listing.places)];
    const unread: string[] = [];
    for (const id of this.unchecked.values().take(Math.ceil(LOOKUPS_PER_TURN / (places.length + 10)))) {
      this.unchecked.delete(id);
      const found: [place: string, finger: string][] = [];
      for (const [place, { entries }] of places) {
        const finger = entries.get(id)?.accepted;
        if (finger) found.push([place, finger]);
      }
      const own = keys.fingerOf(id);
      if (own) found.unshift(["", own]);
      else if (found.length > 0 && keys.has(id)) unread.push(id);
      this.judge(id, found);
    }
    // Reading a key counts as a change to it, which brings its id back here.
    for (const id of unread) await keys.acceptedKey(id).catch(() => {});
  }

  private judge(id: string, found: [place: string, finger: string][]): void {
    if (found.every(([, finger]) => finger === found[0]?.[1])) {
      this.claims.delete(id);
      return;
    }
    if (!this.claims.has(id)) {
      const at = found.map(([place]) => place || "this master");
      this.context.warnings.add("different keys claim one id; see brine tree", { id, at });
    }
    const claims = found.map(([place, finger]) => ({
      path: place ? place.split("/") : [],
      finger: showFinger(finger),
    }));
    this.claims.set(id, claims);
  }
}
