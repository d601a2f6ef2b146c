/** Presence on a clock of the test's own, with daemons that open and close connections as Salt's do. */
import { Presence, type Whereabouts } from "../../../src/fleet/presence/presence.ts";
import { PEER_CLOSED } from "../../../src/flow/connection.ts";
import type { Context } from "../../../src/flow/context.ts";
import type { Role, Seat, Visit } from "../../../src/link/down/attendance.ts";
import type { Membership } from "../../../src/link/down/brine-peers.ts";
import type { Store } from "../../../src/store/store.ts";
import { unpack } from "../../../src/wire/msgpack.ts";
import { type ManualClock, settled } from "../../flow/manual-clock.ts";
import { rig } from "../../flow/rig.ts";

export class Master {
  presence!: Presence;
  clock!: ManualClock;
  readonly keys = new Set<string>();
  /** With whether a minion shares the id. */
  readonly relays = new Map<string, boolean>();
  readonly records = new Map<string, Buffer>();
  readonly fired: [tag: string, data: unknown][] = [];
  readonly told: string[] = [];
  commits = 0;
  failing = false;
  #context!: Context;
  #revoked: (id: string) => void = () => {};

  async start(settings = { presence_events: false, loop_interval: 60 }): Promise<this> {
    const { clock, context } = rig();
    clock.pass((this.clock?.now() ?? clock.now()) - clock.now() + 1000);
    this.clock = clock;
    this.#context = context;
    const { keys, relays } = this;
    this.presence = await Presence.open(context, settings, {
      store: this.#store() as Store,
      bus: { fire: (tag, data) => this.fired.push([tag, unpack(data)]) },
      keys: {
        has: (id) => keys.has(id),
        ids: () => new Map(keys.entries()).keys(),
        onRevoked: (revoked) => {
          this.#revoked = revoked;
        },
      },
      relays: { has: (id) => relays.has(id), isMinion: (id) => relays.get(id) ?? true, watch() {} },
    });
    this.presence.watch((id) => this.told.push(id));
    return this;
  }

  /** `meanwhile` runs once the stop has begun. */
  async stop(meanwhile?: () => void): Promise<void> {
    const ending = this.#context.life.end();
    meanwhile?.();
    while (!this.#context.life.stopped.aborted) await this.pass(10);
    await ending;
  }

  /** In a few steps, so that what one timer begins can go on. */
  async pass(ms: number): Promise<void> {
    for (let step = 0; step < 4; step++) {
      this.clock.pass(ms / 4);
      await settled();
      this.clock.turns();
    }
  }

  revoke(id: string): void {
    if (this.keys.delete(id)) this.#revoked(id);
  }

  daemon(id: string, kind: Kind = "zeromq", address = "10.0.0.1", role: Role = "minion"): Daemon {
    this.keys.add(id);
    return new Daemon(this, id, kind, address, role);
  }

  #store(): Partial<Store> {
    return {
      recordsAfter: async (_kind, after) => (after === "" ? [...this.records] : []),
      putRecords: async (_kind, records) => {
        if (this.failing) throw new Error("the disk is full");
        this.commits++;
        for (const [id, value] of records) {
          if (value) this.records.set(id, value);
          else this.records.delete(id);
        }
      },
    };
  }
}

export type Kind = "zeromq" | "tcp" | "brine";

export class Daemon {
  seat: Seat | undefined;
  visit: Visit | undefined;
  link: Membership | undefined;

  constructor(
    private readonly master: Master,
    readonly id: string,
    public kind: Kind,
    public address: string,
    readonly role: Role,
  ) {}

  get whereabouts(): Whereabouts {
    const { presence } = this.master;
    return this.role === "minion" ? presence.ofMinion(this.id) : presence.ofRelay(this.id);
  }

  get state(): Whereabouts["state"] {
    return this.whereabouts.state;
  }

  get reachable(): boolean {
    return this.seat !== undefined || this.link !== undefined;
  }

  start(): this {
    return this.signIn().subscribe().prove();
  }

  signIn(): this {
    this.master.presence.attendance.signedIn(this.id, this.address);
    return this;
  }

  subscribe(): this {
    const { presence } = this.master;
    if (this.kind === "brine") this.link ??= presence.joined({ id: this.id, relay: this.role === "relay" });
    else this.seat ??= presence.attendance.subscribed(this.address, this.kind === "tcp" ? this.id : undefined);
    return this;
  }

  /** With its start event, or a return. */
  prove(): this {
    if (this.kind === "brine") return this;
    this.visit ??= this.master.presence.attendance.visited(this.id, this.role, this.address, this.kind === "zeromq");
    this.visit.proved();
    return this;
  }

  /** As `salt-call` on its host does. Gives what ends it. */
  call(): () => void {
    const guest = new Daemon(this.master, this.id, this.kind === "tcp" ? "tcp" : "zeromq", this.address, this.role);
    guest.signIn().subscribe();
    return () => guest.unsubscribe();
  }

  hint(): this {
    this.visit ??= this.master.presence.attendance.hinted(this.id, this.role, this.address);
    return this;
  }

  closeRequests(): this {
    this.visit?.ended(PEER_CLOSED);
    this.visit = undefined;
    return this;
  }

  unsubscribe(shed = false): this {
    this.seat?.ended(shed ? "it fell behind" : PEER_CLOSED, shed);
    this.link?.left(PEER_CLOSED);
    this.seat = undefined;
    this.link = undefined;
    return this;
  }

  kill(requestsFirst = false): this {
    return requestsFirst ? this.closeRequests().unsubscribe() : this.unsubscribe().closeRequests();
  }

  /** Its connections went with the master. */
  cutOff(): this {
    return Object.assign(this, { seat: undefined, visit: undefined, link: undefined });
  }
}

export const statesOf = (...daemons: Daemon[]): string => daemons.map(({ state }) => state).join(" ");
