/** This master's own entries, which are worked out when they are read. */
import type { Context } from "../../flow/context.ts";
import type { Keys } from "../keys.ts";
import type { Presence, Whereabouts } from "../presence/presence.ts";
import type { Relays } from "../relays.ts";
import type { Branch } from "./branch.ts";
import { CAUSE_CHARS_MAX, type Entry, KEY_STATES, type RelayFacts } from "./entry.ts";
import type { Level } from "./lower-relay.ts";
import { UnacceptedKeys } from "./unaccepted-keys.ts";

export interface OwnParts {
  keys: Keys;
  relays: Relays;
  presence: Presence;
}

/** The master above closes the link over an entry that is out of bounds. */
function bounded({ state, since, cause, brine }: Whereabouts): RelayFacts["link"] {
  return { state, since: since && Math.max(0, since), cause: cause?.slice(0, CAUSE_CHARS_MAX), brine };
}

export class OwnLevel implements Level {
  readonly path = [];
  private readonly unaccepted: UnacceptedKeys[];

  constructor(
    context: Context,
    pkiDir: string,
    private readonly parts: OwnParts,
    private readonly branches: ReadonlyMap<string, Branch>,
    unacceptedChanged: (id?: string) => void,
  ) {
    const states = KEY_STATES.filter((state) => state !== "accepted");
    this.unaccepted = states.map((state) => new UnacceptedKeys(context, pkiDir, state, unacceptedChanged));
  }

  get unlisted(): number {
    return this.unaccepted.reduce((sum, { unlisted }) => sum + unlisted, 0);
  }

  *listed(): Generator<string> {
    const { keys } = this.parts;
    yield* keys.ids();
    yield* new Set(this.unaccepted.flatMap(({ fingers }) => [...fingers.keys().filter((id) => !keys.has(id))]));
  }

  entryOf(id: string): Entry | undefined {
    const { keys, relays, presence } = this.parts;
    let entry: Entry | undefined;
    if (keys.has(id)) {
      const branch = this.branches.get(id);
      entry = {
        accepted: keys.fingerOf(id) ?? "",
        minion: relays.isMinion(id) ? bounded(presence.ofMinion(id)) : undefined,
        relay: branch && this.factsOf(branch),
      };
    }
    for (const { state, fingers } of this.unaccepted)
      if (fingers.has(id)) entry = { ...entry, [state]: fingers.get(id) };
    return entry;
  }

  factsOf({ relay, facts }: Branch): RelayFacts {
    return { ...facts, link: bounded(this.parts.presence.ofRelay(relay)) };
  }
}
