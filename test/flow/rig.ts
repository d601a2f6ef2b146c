import type { Connection } from "../../src/flow/connection.ts";
import { openContext } from "../../src/flow/context.ts";
import type { Network, Pipe, PipeEvents } from "../../src/io/io.ts";
import { system } from "../../src/io/system.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { ManualClock } from "./manual-clock.ts";

export const ADDRESS = { host: "127.0.0.1", port: 4506 };
export const STALL_MS = 4000;

/** A pipe that takes only as many bytes as it has room for. */
export class ScriptedPipe implements Pipe {
  readonly remote = "peer";
  readonly writes: Buffer[] = [];
  readonly calls: string[] = [];
  room = Number.POSITIVE_INFINITY;
  events: PipeEvents | undefined;

  get written(): Buffer {
    return Buffer.concat(this.writes);
  }

  write(bytes: Uint8Array): number {
    const taken = Math.min(this.room, bytes.length);
    this.room -= taken;
    if (taken > 0) this.writes.push(Buffer.from(bytes.subarray(0, taken)));
    return taken;
  }

  makeRoom(bytes = Number.POSITIVE_INFINITY): void {
    this.room = bytes;
    this.events?.drain();
  }

  pause(): void {
    this.calls.push("pause");
  }

  resume(): void {
    this.calls.push("resume");
  }

  /** Bun reports a close before the call returns. */
  close(): void {
    this.calls.push("close");
    this.events?.closed();
  }

  peerPid = (): undefined => undefined;
  peerUid = (): undefined => undefined;
}

/** A daemon's context, whose clock and network are the test's to drive. */
export function rig(memory = 1_000_000) {
  const clock = new ManualClock();
  const log = new RecordedLog();
  const listeners = new Set<(pipe: Pipe) => PipeEvents>();
  const dialled: (() => ScriptedPipe)[] = [];
  const network: Network = {
    listen(_address, accept) {
      listeners.add(accept);
      return { close: () => listeners.delete(accept) };
    },
    connect: (_address, attach) =>
      new Promise((resolve) => {
        dialled.push(() => {
          const pipe = new ScriptedPipe();
          const events = attach(pipe);
          pipe.events = events;
          resolve(events);
          return pipe;
        });
      }),
  };
  const context = openContext({ ...system, clock, network }, log, { memory, stall_seconds: STALL_MS / 1000 });

  function accept(serve: (connection: Connection) => void = () => {}, room = Number.POSITIVE_INFINITY) {
    const pipe = new ScriptedPipe();
    pipe.room = room;
    pipe.events = context.connections.attach(pipe, serve);
    return { pipe, connection: pipe.events as Connection };
  }

  /** Completes the oldest attempt to connect. */
  const answer = () => dialled.shift()?.();
  return { clock, log, network, listeners, context, quotas: context.budget.quotas, accept, answer };
}
