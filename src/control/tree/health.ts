import type { MappedRelay } from "../../fleet/tree/lower-relay.ts";
import { Gate } from "../../flow/gate.ts";
import type { Clock } from "../../io/io.ts";
import { messageOf } from "../../observe/message.ts";
import { LANES } from "../../store/store.ts";
import type { Core } from "../core.ts";
import { HEALTH, type Health, LISTED_MAX, TEXT_CHARS_MAX, type Uplink } from "./topology-call.ts";

/** A relay that is frozen must not keep an operator waiting long. */
const ANSWER_MS_MAX = 5000;
const ASKED_AT_ONCE = 256;

export interface Checkup {
  last: { health: Health; asOf: number } | undefined;
  live: boolean;
  error: string | undefined;
}

export async function ownHealth({ store, uplinks, relays, subtree }: Core): Promise<Health> {
  const statuses = uplinks().slice(0, LISTED_MAX);
  const outboxes = statuses.length > 0 ? (await store.usage()).outboxes : [];
  const described = statuses.map(({ master, state, cause }): Uplink => {
    // Names that lead to one master share an outbox, which is counted at the one in use.
    const outbox = state === "standby" ? undefined : outboxes.find(({ names }) => names.includes(master));
    const queue = {
      items: LANES.reduce((sum, lane) => sum + (outbox?.items[lane] ?? 0), 0),
      bytes: outbox?.bytes ?? 0,
      limit: outbox?.bytesMax ?? 0,
      lag_ms: Math.max(0, Math.round(outbox?.lagMs ?? 0)),
      set_aside: outbox?.items.aside ?? 0,
    };
    return { master, state, cause: (state === "connecting" && cause?.slice(0, TEXT_CHARS_MAX)) || null, queue };
  });
  const conflicts = subtree.conflicts.claims.entries().take(LISTED_MAX);
  return {
    uplinks: described,
    waiting_relays: relays.waiting().sort().slice(0, LISTED_MAX),
    conflicts: Array.from(conflicts, ([id, claims]) => ({ id, claims })),
  };
}

/** Asks the relays how they are, and remembers each one's last answer for when it is unreachable. */
export class Checkups {
  private last = new Map<string, Checkup["last"]>();
  private readonly asking = new Gate(ASKED_AT_ONCE);

  constructor(
    private readonly clock: Clock,
    private readonly core: Pick<Core, "questions">,
  ) {}

  /** In the order of `relays`, which must be all that there are. */
  async of(relays: MappedRelay[]): Promise<Checkup[]> {
    const deadline = this.clock.steady() + ANSWER_MS_MAX;
    const checkups = await Promise.all(relays.map((relay) => this.asking.run(() => this.ask(relay, deadline))));
    this.last = new Map(relays.map(({ path }, index) => [path.join("/"), checkups[index]?.last]));
    return checkups;
  }

  private async ask({ path, reports, link }: MappedRelay, deadline: number): Promise<Checkup> {
    const last = reports ? this.last.get(path.join("/")) : undefined;
    if (!reports || link.state === "down") return { last, live: false, error: undefined };
    try {
      const health = await this.core.questions.ask(path, HEALTH, {}, { deadline });
      return { last: { health, asOf: this.clock.now() }, live: true, error: undefined };
    } catch (error) {
      return { last, live: false, error: link.state === "up" ? messageOf(error) : undefined };
    }
  }
}
