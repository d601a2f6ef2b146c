import type { Keys } from "../fleet/keys.ts";
import type { MinionData } from "../fleet/minion-data.ts";
import type { Presence } from "../fleet/presence/presence.ts";
import type { Relays } from "../fleet/relays.ts";
import type { Sparing } from "../fleet/sparing.ts";
import type { Matcher } from "../fleet/targets/matcher.ts";
import type { Questions } from "../fleet/tree/questions.ts";
import type { Subtree } from "../fleet/tree/subtree.ts";
import type { Bus } from "../flow/bus.ts";
import type { Access } from "../jobs/access/access.ts";
import type { Events } from "../jobs/events.ts";
import type { JobSource } from "../jobs/job-source.ts";
import type { Publisher } from "../jobs/publisher.ts";
import type { Results } from "../jobs/results.ts";
import type { Surveyor } from "../jobs/surveyor.ts";
import type { WantedTags } from "../jobs/wanted-tags.ts";
import type { UplinkStatus } from "../link/up/uplink.ts";
import type { Store } from "../store/store.ts";

/** The parts of a running master that its commands and tools reach. */
export interface Core {
  store: Store;
  bus: Bus;
  events: Events;
  wanted: WantedTags;
  keys: Keys;
  sparing: Sparing;
  relays: Relays;
  presence: Presence;
  data: MinionData;
  matcher: Matcher;
  subtree: Subtree;
  questions: Questions;
  surveyor: Surveyor;
  publisher: Publisher;
  results: Results;
  source: JobSource;
  access: Access;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
  uplinks(): UplinkStatus[];
  newJid(): string;
}
