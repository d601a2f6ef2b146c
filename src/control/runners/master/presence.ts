import type { Whereabouts } from "../../../fleet/presence/presence.ts";
import type { Context } from "../../../flow/context.ts";
import { serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { PRESENT } from "../procedures.ts";
import { breakBefore, forRunners, lowerRelays, nameOf, ownMinions } from "./below.ts";

const IDS_PER_TURN = 5000;

export function presenceCalls({ io }: Context, core: Core): Call[] {
  const present = serve(PRESENT, async () => {
    const seen = { up: new Set<string>(), unknown: new Set<string>() };
    let count = 0;
    async function note(ids: Iterable<string>, stateOf: (id: string) => Whereabouts["state"]): Promise<void> {
      for (const id of ids) {
        const state = stateOf(id);
        if (state !== "down") seen[state].add(id);
        if (++count % IDS_PER_TURN === 0) await new Promise<void>((resume) => io.clock.soon(resume));
      }
    }

    await core.keys.refresh();
    await note(ownMinions(core, []).ids(), (id) => core.presence.ofMinion(id).state);
    const reachable = lowerRelays(core).filter((relay, _, all) => !breakBefore(relay, all));
    for (const relay of reachable) {
      await note(relay.ids(), (id) => (relay.current ? relay.whereaboutsOf(id).state : "unknown"));
    }
    const unasked = reachable.filter(({ reports }) => !reports).map(nameOf);
    return { present: [...seen.up], unknown: [...seen.unknown.difference(seen.up)], unasked };
  });
  return [forRunners(["manage.present"], present)];
}
