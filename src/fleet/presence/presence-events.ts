/** Salt's `presence_events`. Like Salt's, they tell only of this master's own peers, relays included. */
import type { Bus } from "../../flow/bus.ts";
import type { Context } from "../../flow/context.ts";
import { pack } from "../../wire/msgpack.ts";
import { inSlices } from "./slices.ts";

export interface PresenceEventParts {
  bus: Pick<Bus, "fire">;
  ids(): Iterable<string>;
  /** In both roles. */
  statesOf(id: string): string[];
}

/** `before` are those that were present when the last run ended. One that is in doubt stays as it was. */
export function firePresenceEvents(
  { io, life }: Pick<Context, "io" | "life">,
  intervalSeconds: number,
  { bus, ids, statesOf }: PresenceEventParts,
  before: ReadonlySet<string>,
): void {
  let previous = before;
  const firing = life.pump("firing presence events", async () => {
    const present = new Set<string>();
    await inSlices(io.clock, ids(), (id) => {
      const states = statesOf(id);
      if (states.includes("up") || (states.includes("unknown") && previous.has(id))) present.add(id);
    });
    const change = { new: [...present.difference(previous)], lost: [...previous.difference(present)] };
    if (change.new.length + change.lost.length > 0) bus.fire("salt/presence/change", pack(change));
    bus.fire("salt/presence/present", pack({ present: [...present] }));
    previous = present;
    return false;
  });
  life.every(intervalSeconds * 1000, () => firing.wake());
}
