/** What a master knows of those below it. */
import type { MasterSettings } from "../config/settings.ts";
import { keyPolicy } from "../fleet/key-policy.ts";
import { Keys } from "../fleet/keys.ts";
import { MinionData } from "../fleet/minion-data.ts";
import { Presence } from "../fleet/presence/presence.ts";
import { Relays } from "../fleet/relays.ts";
import { Sparing } from "../fleet/sparing.ts";
import { Matcher } from "../fleet/targets/matcher.ts";
import { Questions } from "../fleet/tree/questions.ts";
import { Subtree } from "../fleet/tree/subtree.ts";
import { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import type { Store } from "../store/store.ts";

export async function wireFleet(context: Context, store: Store, settings: MasterSettings, relayId: string | undefined) {
  const bus = new Bus(context, settings.max_event_size);
  const keys = await Keys.open(context, settings, keyPolicy(context, settings));
  const base = { store, bus, keys, sparing: new Sparing(), relayId };
  const relays = await Relays.open(context, settings, base);
  const data = await MinionData.open(context, settings, base);
  const presence = await Presence.open(context, settings, { ...base, relays });
  const known = { ...base, relays, data, presence, questions: new Questions(context, relayId) };
  return { ...known, matcher: new Matcher(context, data), subtree: await Subtree.open(context, settings, known) };
}

export type Fleet = Awaited<ReturnType<typeof wireFleet>>;
