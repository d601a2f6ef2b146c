import type { Keys } from "../../fleet/keys.ts";
import type { Presence, Whereabouts } from "../../fleet/presence/presence.ts";
import type { LowerRelay, Subtree } from "../../fleet/tree/subtree.ts";

export interface LocatorParts {
  keys: Keys;
  presence: Presence;
  subtree: Subtree;
}

type State = Whereabouts["state"];

/** Tells whether a minion at any depth is connected, without asking a relay. Use it at once, since the tree changes. */
export function locator({ keys, presence, subtree }: LocatorParts): (id: string) => State {
  const relays = [...subtree.branches().values()].flat();
  const broken = relays.filter(({ link }) => link.state === "down");
  const behind = (relay: LowerRelay, id: string): State => {
    if (broken.some(({ path }) => path.every((name, depth) => relay.path[depth] === name))) return "down";
    return relay.current ? relay.whereaboutsOf(id).state : "unknown";
  };
  return (id) => {
    const states = relays.filter((relay) => relay.has(id)).map((relay) => behind(relay, id));
    if (keys.has(id)) states.push(presence.ofMinion(id).state);
    if (states.includes("up")) return "up";
    return states.length > 0 && !states.includes("unknown") ? "down" : "unknown";
  };
}
