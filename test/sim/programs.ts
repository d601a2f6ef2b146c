/** The programs that one process runs in turn, through restarts in place, and the sockets that pass between them. */
import { type Estate, packEstate, unpackEstate } from "../../src/flow/estate.ts";
import type { Cancel, Descriptors, Io, Listener, Pipe, PipeEvents } from "../../src/io/io.ts";
import { sleep } from "../../src/io/timing.ts";
import type { Host } from "../../src/roles/daemon.ts";
import type { Prng } from "./world/prng.ts";
import type { Socket } from "./world/socket.ts";

/** The daemons of all roles take this name, since no two share a machine. */
export const ROLE = "daemon";
const REHEARSAL_MS = [1, 20] as const;
const LOADING_MS = [5, 500] as const;

type Accept = (pipe: Pipe) => PipeEvents;

/** A listener that can change hands. Without a taker, connections wait in its backlog. */
class Door implements Listener {
  private readonly backlog: Socket[] = [];
  private readonly listener: Listener;

  constructor(
    listen: (accept: Accept) => Listener,
    public accept: Accept | undefined,
    readonly hasBacklog: boolean,
  ) {
    this.listener = listen((pipe) => this.accept?.(pipe) ?? this.keepWaiting(pipe as Socket));
  }

  pass(accept: Accept): this {
    this.accept = accept;
    // Its server is still being set up.
    queueMicrotask(() => {
      for (const socket of this.backlog.splice(0)) socket.open(accept);
    });
    return this;
  }

  close(): void {
    this.listener.close();
    for (const socket of this.backlog.splice(0)) socket.close();
  }

  private keepWaiting(socket: Socket): PipeEvents {
    this.backlog.push(socket.detach());
    return { data() {}, drain() {}, closed() {} };
  }
}

export class Programs {
  private readonly table = new Map<number, Socket | Door>();
  private lastDescriptor = 0;
  private estate: Estate | undefined;
  private current = { gone: false, timers: new Set<Cancel>() };

  constructor(
    private readonly io: Io,
    private readonly prng: Prng,
  ) {}

  nextIo(): Io {
    const { io, current } = this;
    const { clock, network } = io;
    return {
      ...io,
      clock: {
        ...clock,
        soon: (run) => clock.soon(() => current.gone || run()),
        after(ms, run) {
          if (current.gone) return () => {};
          const cancel = clock.after(ms, () => current.timers.delete(cancel) && run());
          current.timers.add(cancel);
          return () => current.timers.delete(cancel) && cancel();
        },
      },
      network: {
        ...network,
        listen: (address, accept) => new Door((each) => network.listen(address, each), accept, "port" in address),
      },
    };
  }

  restarts(): NonNullable<Host["restarts"]> {
    const rehearse = () => sleep(this.io.clock, this.prng.skewed(REHEARSAL_MS));
    const takeEstate = (): Estate | undefined => {
      const { estate } = this;
      this.estate = undefined;
      return estate;
    };
    return { role: ROLE, version: "simulated", descriptors: this.descriptors, rehearse, takeEstate };
  }

  /** Nothing more of the current program runs. Resolves when the next has loaded. */
  replace(estate: Estate): Promise<void> {
    this.estate = unpackEstate(Buffer.from(packEstate(estate)));
    this.current.gone = true;
    for (const cancel of this.current.timers) cancel();
    for (const each of this.table.values()) if (each instanceof Door) each.accept = undefined;
    this.current = { gone: false, timers: new Set() };
    return sleep(this.io.clock, this.prng.skewed(LOADING_MS));
  }

  private readonly descriptors: Descriptors = {
    release: (pipe) => this.enter((pipe as Socket).detach()),
    keep: (listener) => {
      const door = listener as Door;
      if (door.hasBacklog) door.accept = undefined;
      return this.enter(door);
    },
    adopt: async (descriptor, attach) => (this.take(descriptor) as Socket).open(attach),
    listen: (descriptor, _address, accept) => (this.take(descriptor) as Door).pass(accept),
    close: (descriptor) => this.take(descriptor).close(),
  };

  private enter(entry: Socket | Door): number {
    this.table.set(++this.lastDescriptor, entry);
    return this.lastDescriptor;
  }

  private take(descriptor: number): Socket | Door {
    const entry = this.table.get(descriptor);
    if (!entry) throw new Error(`descriptor ${descriptor} is not open`);
    this.table.delete(descriptor);
    return entry;
  }
}
