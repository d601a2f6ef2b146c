/** Finds out whether a request connection is the one that a stock daemon keeps for as long as it runs. */
import { z } from "zod";
import type { Cancel, Clock } from "../../io/io.ts";
import type { Fields } from "../../wire/fields.ts";
import { isValidId } from "../../wire/names.ts";
import type { Transport } from "../../wire/transport.ts";
import { type Attendance, addressOf, type Role, type Visit } from "./attendance.ts";
import type { Pinged, Pings } from "./pings.ts";

/** Salt 3006 names its ZeroMQ request sockets so. It is all that such a minion says after a master's restart. */
const IDENTITY = /^salt-req\/(minion|syndic)\/([^/]+)\/\d+\/\w+$/;
/** A connection that was opened for a request has sent it by then. */
const IDLE_MS = 250;

export const SenderState = z.object({
  /** Whether it has made a request, or its name has been taken as a hint. */
  heard: z.boolean(),
  visit: z.object({ id: z.string(), role: z.enum(["minion", "relay"]), proven: z.boolean() }).optional(),
});
type SenderState = z.infer<typeof SenderState>;

export interface SenderParts {
  attendance: Attendance;
  pings: Pings;
}

/** Undefined for what `salt-call` may send too. */
function roleShownBy(id: string, command: string, load: Fields): Role | undefined {
  if (command === "_syndic_return") return "relay";
  if (command === "_return") return ["req", "nocache"].includes(load.text("jid") ?? "req") ? undefined : "minion";
  if (command !== "_minion_event") return undefined;
  const tag = load.text("tag");
  if (tag === `salt/minion/${id}/start`) return "minion";
  return tag === `salt/syndic/${id}/start` || load.text("pretag") === `syndic/${id}` ? "relay" : undefined;
}

export class Sender {
  private current: { id: string; role: Role; visit: Visit } | undefined;
  private cancelHint: Cancel | undefined;
  private heard = false;
  private over = false;

  constructor(
    private readonly clock: Clock,
    private readonly parts: SenderParts,
    private readonly line: Pinged,
    private readonly transport: Transport,
  ) {}

  get id(): string | undefined {
    return this.current?.id;
  }

  /** For a ZeroMQ peer that has finished its handshake, and asked nothing yet. */
  greeted(identity: string): void {
    const [, kind, id = ""] = IDENTITY.exec(identity) ?? [];
    if (this.heard || this.cancelHint || !isValidId(id)) return;
    const role = kind === "syndic" ? "relay" : "minion";
    this.cancelHint = this.clock.after(IDLE_MS, () => {
      this.heard = true;
      const visit = this.parts.attendance.hinted(id, role, addressOf(this.line.connection));
      if (visit) this.begin(id, role, visit);
    });
  }

  /** Call for every request, before it is opened. */
  spoke(): void {
    this.cancelHint?.();
    this.cancelHint = undefined;
    this.heard = true;
  }

  /** Call for every request that has proved its id. */
  requested(id: string, command: string, load: Fields): void {
    const role = roleShownBy(id, command, load);
    if (!role || this.over) return;
    if (this.current?.id !== id || this.current.role !== role) this.visit(id, role);
    this.current?.visit.proved();
  }

  /** The connection has closed, or is becoming a Brine link. */
  ended(reason: string): void {
    this.over = true;
    this.spoke();
    this.parts.pings.peers.delete(this.line);
    this.current?.visit.ended(reason);
    this.current = undefined;
  }

  save(): SenderState {
    const { heard, current } = this;
    return { heard, visit: current && { id: current.id, role: current.role, proven: current.visit.isProven() } };
  }

  resume({ heard, visit }: SenderState, identity: string | undefined): void {
    this.heard = heard;
    if (identity) this.greeted(identity);
    if (visit) this.visit(visit.id, visit.role);
    if (visit?.proven) this.current?.visit.proved();
  }

  private visit(id: string, role: Role): void {
    const address = addressOf(this.line.connection);
    this.begin(id, role, this.parts.attendance.visited(id, role, address, this.transport === "zeromq"));
  }

  private begin(id: string, role: Role, visit: Visit): void {
    this.current?.visit.ended("its connection was put to another use");
    this.current = { id, role, visit };
    if (this.transport === "zeromq") this.parts.pings.peers.add(this.line);
  }
}
