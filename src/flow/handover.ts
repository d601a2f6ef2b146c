/**
 * A restart in place, as the parts of a daemon see it. The old program saves each connection as plain data. In the new
 * one a part claims those of its kind, and they sleep until the role is wired: nothing is read, and what is sent waits.
 */
import type { z } from "zod";
import type { Descriptors, Io, Pipe } from "../io/io.ts";
import type { Warnings } from "../observe/warnings.ts";
import { checked } from "../wire/procedure.ts";
import type { Connection, Unsent } from "./connection.ts";
import { Doors } from "./doors.ts";
import type { Estate, KeptConnection } from "./estate.ts";
import type { Life } from "./life.ts";
import type { Pool } from "./pool.ts";

export interface Succession {
  descriptors: Descriptors;
  /** What the last program left, if this one has replaced it. It is given only once. */
  takeEstate(): Estate | undefined;
}

type Pools = Record<KeptConnection["pool"], Pool>;

export class Handover {
  readonly doors: Doors;
  /** Whether this program has replaced another in place. */
  readonly inherited: boolean;
  private readonly descriptors: Descriptors | undefined;
  private estate: Estate | undefined;
  private readonly unclaimed: Map<string, KeptConnection[]>;
  private readonly asleep = new Map<Connection, number>();
  private readonly keepers = new Map<string, () => unknown>();
  private readonly lastKeepers = new Map<string, () => { state: unknown; descriptors: number[] }>();
  private readonly undoings: (() => Promise<void>)[] = [];
  private readonly afterClaims: (() => void)[] = [];

  constructor(
    private readonly context: { io: Io; life: Life; warnings: Warnings },
    private readonly pools: Pools,
    succession: Succession | undefined,
  ) {
    this.descriptors = succession?.descriptors;
    this.estate = succession?.takeEstate();
    this.inherited = this.estate !== undefined;
    this.unclaimed = Map.groupBy(this.estate?.connections ?? [], ({ kind }) => kind);
    this.doors = new Doors(context, pools.connections, this.descriptors, this.estate?.listeners ?? []);
  }

  /** Hands over state that has no connection. `save` is called just before the connections are saved. */
  keep(name: string, save: () => unknown): void {
    this.keepers.set(name, save);
  }

  /** Like `keep`, but with no turn of the event loop left before the program goes. Its descriptors stay open. */
  keepLast(name: string, save: () => { state: unknown; descriptors: number[] }): void {
    this.lastKeepers.set(name, save);
  }

  /** For what a part has left running for the next program, should there be none after all. */
  whenAbandoned(undo: () => Promise<void>): void {
    this.undoings.push(undo);
  }

  /** The restart has become a stop. */
  async abandon(): Promise<void> {
    this.doors.close();
    await Promise.all(this.undoings.map((undo) => undo()));
  }

  /** What the last program kept under this name, if that fits the schema. Ask while the role is being wired. */
  kept<State>(name: string, schema: z.ZodType<State>): State | undefined {
    const { data } = schema.safeParse(this.estate?.states[name]);
    if (data !== undefined) delete this.estate?.held[name];
    return data;
  }

  /** `resume` gives each connection its protocol. A throw, or a state that does not fit, closes that one alone. */
  claim<State>(kind: string, schema: z.ZodType<State>, resume: (connection: Connection, state: State) => void): void {
    for (const kept of this.unclaimed.get(kind) ?? []) {
      this.pools[kept.pool].attach(this.sleepingPipe(kept), (connection) => {
        this.asleep.set(connection, kept.descriptor);
        connection.inbox.push(kept.unparsed);
        for (const { chunk, shared } of kept.unsent) connection.send(this.estate?.chunks[chunk] as Buffer, shared);
        resume(connection, checked(schema, kept.state, `the state of a kept "${kind}"`));
      });
    }
    this.unclaimed.delete(kind);
  }

  /** `run` is called once all parts have claimed theirs, before any connection wakes. */
  whenClaimed(run: () => void): void {
    this.afterClaims.push(run);
  }

  /** Call once the role is wired. Closes what nobody has claimed, and says how many connections go on. */
  async wake(): Promise<number> {
    for (const [kind, { length }] of this.unclaimed) {
      this.context.warnings.add("closed connections that could not be taken over", { kind }, length);
    }
    const sleepers = [...this.asleep];
    this.asleep.clear();
    this.discard();
    for (const run of this.afterClaims.splice(0)) run();
    let woken = 0;
    const waking = sleepers.map(async ([connection, descriptor]) => {
      if (!connection.open) return this.descriptors?.close(descriptor);
      const attach = (pipe: Pipe): Connection => {
        woken++;
        connection.wake(pipe);
        return connection;
      };
      await this.descriptors?.adopt(descriptor, attach).catch(() => connection.closed());
    });
    await Promise.all(waking);
    return woken;
  }

  /** Closes all that was inherited and is not in use. */
  discard(): void {
    const unclaimed = [...this.unclaimed.values()].flat().map(({ descriptor }) => descriptor);
    const held = Object.values(this.estate?.held ?? {}).flat();
    for (const descriptor of [...unclaimed, ...held, ...this.asleep.values()]) this.descriptors?.close(descriptor);
    this.doors.closeInherited();
    this.unclaimed.clear();
    this.asleep.clear();
    this.estate = undefined;
  }

  /** Takes every connection that can be saved out of this program. Call what it gives at the very last. */
  save(): () => Estate {
    const states = Object.fromEntries(this.keepers.entries().map(([name, save]) => [name, save()]));
    const chunks = new Map<Uint8Array, number>();
    const refer = ({ bytes, counted }: Unsent) => ({
      chunk: chunks.getOrInsert(bytes, chunks.size),
      shared: counted === 0,
    });
    const connections: KeptConnection[] = [];
    for (const pool of ["connections", "links"] as const) {
      for (const connection of this.pools[pool].connections) {
        const saved = this.stateOf(connection);
        if (!saved || !connection.open) continue;
        const { pipe, inbox } = connection;
        const unsent = connection.surrender().map(refer);
        const descriptor = this.descriptors?.release(pipe);
        if (descriptor === undefined) continue;
        connections.push({ ...saved, descriptor, remote: pipe.remote, pool, unparsed: inbox.bytes, unsent });
      }
    }
    return () => {
      const held: Estate["held"] = {};
      for (const [name, save] of this.lastKeepers) ({ state: states[name], descriptors: held[name] } = save());
      return { listeners: this.doors.kept, connections, chunks: [...chunks.keys()] as Buffer[], states, held };
    };
  }

  private stateOf(connection: Connection) {
    try {
      connection.collectOwed?.();
      return connection.protocol.save?.();
    } catch (error) {
      connection.fail(error);
      return undefined;
    }
  }

  /** Its descriptor is closed in `wake`, if its connection is by then. */
  private sleepingPipe({ remote }: KeptConnection): Pipe {
    const nothing = (): undefined => undefined;
    return {
      remote,
      write: () => 0,
      pause: nothing,
      resume: nothing,
      close: nothing,
      peerPid: nothing,
      peerUid: nothing,
    };
  }
}
