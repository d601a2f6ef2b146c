import type { MasterSettings } from "../../config/settings.ts";
import type { Bus } from "../../flow/bus.ts";
import type { Context } from "../../flow/context.ts";
import type { Attendance, Role } from "../../link/down/attendance.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import type { Store } from "../../store/store.ts";
import type { Keys } from "../keys.ts";
import type { Relays } from "../relays.ts";
import { Changes } from "./changes.ts";
import { Continuity } from "./continuity.ts";
import { Memory } from "./memory.ts";
import { NEVER_CONNECTED, Peer } from "./peer.ts";
import { firePresenceEvents } from "./presence-events.ts";
import { Register, ROLES } from "./register.ts";
import { Sites } from "./sites.ts";
import { inSlices } from "./slices.ts";
import { StockAttendance } from "./stock-attendance.ts";
import { Warming } from "./warming.ts";

export interface Whereabouts {
  /** "down" is sure: a job that goes out now does not reach it. */
  state: "up" | "down" | "unknown";
  /** Wall time at which it came or went. Undefined if it was never seen. */
  since: number | undefined;
  /** Why a peer that is not up went, or cannot be told. */
  cause: string | undefined;
  /** Whether it was Brine when it was last seen. */
  brine?: boolean | undefined;
}

export interface PresenceParts {
  store: Store;
  bus: Pick<Bus, "fire">;
  keys: Pick<Keys, "has" | "ids" | "onRevoked">;
  relays: Pick<Relays, "has" | "isMinion" | "watch">;
}

type PresenceSettings = Pick<MasterSettings, "presence_events" | "loop_interval">;

const UNSEEN = new Peer("", "minion");

/** Which of the peers that sign in here are connected. A relay and a minion on one host share an id. */
export class Presence {
  /** For the downlink, to tell of stock peers. */
  readonly attendance: Attendance;
  private readonly watchers: ((id: string) => void)[] = [];
  private readonly register: Register;
  private readonly memory: Memory;
  private readonly start: Warming;

  private constructor(
    private readonly context: Context,
    private readonly parts: PresenceParts,
  ) {
    const { io, life } = context;
    const { keys, relays } = parts;
    const changes = new Changes(context, {
      ids: () => keys.ids(),
      isUp: (id) => this.expectedRoles(id).every((role) => this.register.find(id, role)?.up),
      tell: (id) => this.tell(id),
    });
    const sites = new Sites(io.clock, changes);
    this.register = new Register(io.clock, sites, relays, (id) => {
      changes.add(id);
      this.memory.changed(id);
    });
    this.memory = new Memory(context, this.register, parts, (id) => this.settle(id));
    this.start = new Warming(context, sites, () => changes.doubtedAll());
    this.attendance = new StockAttendance(context, this.register, this.start, keys);
    keys.onRevoked((id) => this.forget(id));
    relays.watch((id) => {
      if (keys.has(id)) this.register.rolesOf(id);
      this.register.refresh(id);
    });
    life.whenStopped(() => {
      for (const site of sites.all()) site.close();
    });
  }

  static async open(context: Context, settings: PresenceSettings, parts: PresenceParts): Promise<Presence> {
    const presence = new Presence(context, parts);
    const before = await presence.recall();
    if (settings.presence_events) {
      const statesOf = (id: string): string[] => presence.expectedRoles(id).map((role) => presence.of(id, role).state);
      const ids = (): Iterable<string> => parts.keys.ids();
      firePresenceEvents(context, settings.loop_interval, { bus: parts.bus, ids, statesOf }, before);
    }
    return presence;
  }

  /** Whether the daemon has just started, and peers that were here before may be on their way back. */
  get warming(): boolean {
    return this.start.active;
  }

  ofMinion(id: string): Whereabouts {
    return this.of(id, "minion");
  }

  ofRelay(id: string): Whereabouts {
    return this.of(id, "relay");
  }

  /** Calls `changed` soon after an id's whereabouts may have changed, in either role, or it has connected again. */
  watch(changed: (id: string) => void): void {
    this.watchers.push(changed);
  }

  joined({ id, relay }: Pick<BrinePeer, "id" | "relay">): Membership {
    const peer = this.register.peer(id, relay ? "relay" : "minion");
    peer.links++;
    this.register.refresh(id);
    return {
      left: (reason) => {
        if (this.context.life.stopping) return;
        peer.links--;
        this.register.refresh(id, reason);
      },
    };
  }

  private of(id: string, role: Role): Whereabouts {
    const peer = this.register.find(id, role) ?? UNSEEN;
    const { up, since, cause, brine } = peer;
    if (up) return { state: "up", since, cause, brine };
    const doubt = this.start.covers(peer) ? "the master has just started" : this.register.doubtAbout(peer);
    return { state: doubt ? "unknown" : "down", since, cause: doubt ?? cause, brine };
  }

  private expectedRoles(id: string): Role[] {
    const { relays } = this.parts;
    return ROLES.filter((role) => (role === "relay" ? relays.has(id) : relays.isMinion(id)));
  }

  /** Gives the ids that were up when the last run ended. */
  private async recall(): Promise<Set<string>> {
    const { register, start } = this;
    const { clock } = this.context.io;
    const before = new Set<string>();
    const continuity = new Continuity(this.context, register, start);
    await this.memory.load((peer) => {
      register.sites.setResident(peer, !peer.onlyBrine);
      if (peer.gone) return;
      start.await(peer);
      if (peer.cause !== undefined) return;
      before.add(peer.id);
      if (continuity.presume(peer)) return;
      peer.since = Math.floor(clock.now());
      peer.cause = "it has not come back since the master started";
    });
    // A key without a record may have been connected to stock Salt, or to a run that ended before it could tell.
    await inSlices(clock, this.parts.keys.ids(), (id) => {
      if (ROLES.some((role) => register.find(id, role))) return;
      for (const role of this.expectedRoles(id)) start.await(Object.assign(register.peer(id, role), { gone: false }));
    });
    continuity.begin();
    this.context.life.whenStopping(() => this.noteUnseen());
    return before;
  }

  /** So that the next run does not wait for keys that were accepted during this one, and never came. */
  private noteUnseen(): void {
    for (const id of this.parts.keys.ids()) {
      if (ROLES.some((role) => this.register.find(id, role))) continue;
      this.register.rolesOf(id);
      this.memory.changed(id);
    }
  }

  private tell(id: string): void {
    this.settle(id);
    for (const changed of this.watchers) changed(id);
  }

  private settle(id: string): void {
    for (const role of ROLES) {
      const peer = this.register.find(id, role);
      if (!peer || this.of(id, role).state !== "down") continue;
      if (!peer.gone) this.memory.changed(id);
      peer.gone = true;
      if (!this.parts.keys.has(id)) this.register.remove(peer);
    }
  }

  private forget(id: string): void {
    for (const role of ROLES) {
      const peer = this.register.find(id, role);
      if (peer && !peer.up) Object.assign(peer, { since: undefined, cause: NEVER_CONNECTED, brine: undefined });
    }
    this.register.refresh(id);
  }
}
