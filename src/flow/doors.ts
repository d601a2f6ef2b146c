/** A daemon's listeners. They stay open through a restart in place, so that no connect is refused. */
import type { Address, Descriptors, Io, Listener, Pipe, PipeEvents } from "../io/io.ts";
import { messageOf } from "../observe/message.ts";
import type { Connection } from "./connection.ts";
import type { KeptListener } from "./estate.ts";
import type { Life } from "./life.ts";
import { type Pool, placeOf } from "./pool.ts";

const UNHEARD: PipeEvents = { data() {}, drain() {}, closed() {} };

function cannotListen(address: Address, error: unknown): Error {
  const inUse = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
  return new Error(`cannot listen on ${placeOf(address)}: ${inUse ? "another process holds it" : messageOf(error)}`);
}

export class Doors {
  private readonly doors: { address: Address; listener: Listener; waiting: number[] }[] = [];
  /** Each `waiting` goes on growing until the program is replaced. */
  readonly kept: KeptListener[] = [];
  /** By place. */
  private readonly inherited: Map<string, KeptListener>;

  constructor(
    private readonly context: { io: Io; life: Life },
    private readonly pool: Pool,
    private readonly descriptors: Descriptors | undefined,
    inherited: KeptListener[],
  ) {
    this.inherited = new Map(inherited.map((kept) => [placeOf(kept.address), kept]));
    context.life.whenStopping(() => (context.life.restarting ? this.keep() : this.close()));
  }

  get addresses(): Address[] {
    return this.doors.map(({ address }) => address);
  }

  open(address: Address, serve: (connection: Connection) => void): Listener {
    const { descriptors, context } = this;
    const waiting: number[] = [];
    const accept = (pipe: Pipe): PipeEvents => {
      if (!context.life.restarting) return this.pool.attach(pipe, serve);
      const descriptor = descriptors?.release(pipe);
      if (descriptor !== undefined) waiting.push(descriptor);
      return UNHEARD;
    };
    const kept = this.inherited.get(placeOf(address));
    this.inherited.delete(placeOf(address));
    // The port may have gone to another interface.
    if ("port" in address) this.closeInherited((other) => "port" in other && other.port === address.port);
    let listener: Listener;
    try {
      const adopted = kept && descriptors?.listen(kept.descriptor, address, accept);
      listener = adopted ?? context.io.network.listen(address, accept);
      this.doors.push({ address, listener, waiting });
    } catch (error) {
      throw cannotListen(address, error);
    }
    for (const descriptor of kept?.waiting ?? []) descriptors?.adopt(descriptor, accept).catch(() => {});
    return listener;
  }

  /** Closes what the last program listened on, and this one does not. A file stays, as it may be a new socket's by now. */
  closeInherited(chosen: (address: Address) => boolean = () => true): void {
    for (const [place, { address, descriptor, waiting }] of this.inherited) {
      if (!chosen(address)) continue;
      this.inherited.delete(place);
      for (const each of [descriptor, ...waiting]) this.descriptors?.close(each);
    }
  }

  close(): void {
    for (const { listener } of this.doors.splice(0)) listener.close();
  }

  private keep(): void {
    for (const { address, listener, waiting } of this.doors) {
      const descriptor = this.descriptors?.keep(listener);
      if (descriptor !== undefined) this.kept.push({ address, descriptor, waiting });
    }
  }
}
