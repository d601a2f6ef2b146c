import { constants } from "node:os";
import type { Socket } from "bun";
import { closeOnExec, lastingCopy, reap } from "./inherited-children.ts";
import type { Processes, RunningCommand, ShellCommand, ShellResult } from "./io.ts";

const KILL_GRACE_MS = 2_000;
/** The outer shell only joins the two streams, so that their order is kept, on a socket whose descriptor is ours. */
const JOIN_STREAMS = 'exec "$0" -c "$1" >&3 2>&3 3>&-';

/** One command, from its start or from a restart in place, to its end or to the next restart. */
class Child {
  private readonly state: RunningCommand;
  private readonly exited: Promise<unknown> | undefined;
  private readonly handedOver = new AbortController();
  private output: Socket | undefined;
  private lastResort: Timer | undefined;

  constructor(private readonly request: ShellCommand) {
    const { shell, command, cwd, env, inherited } = request;
    if (inherited) {
      this.state = inherited;
      if (inherited.descriptor !== undefined) closeOnExec(inherited.descriptor);
      return;
    }
    const child = Bun.spawn(["/bin/sh", "-c", JOIN_STREAMS, shell, command], {
      cwd,
      env: { ...process.env, ...env },
      stdio: ["ignore", "ignore", "ignore", "socket-fd"],
      detached: true,
    });
    this.state = { pid: child.pid, descriptor: child.stdio[3] ?? undefined, output: [], bytes: 0 };
    this.exited = child.exited.then(() => {
      const { exitCode, signalCode: signal } = child;
      this.state.status = signal ? -(typeof signal === "number" ? signal : constants.signals[signal]) : (exitCode ?? 1);
    });
  }

  async result(): Promise<ShellResult> {
    const { state, request, handedOver } = this;
    const { signal, outputBytesMax } = request;
    const reading = this.readOutput();
    request.started?.(() => this.handOver());
    const abort = (): void => this.abort();
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort, { signal: handedOver.signal });
    try {
      await reading;
      const reaped = (status: number) => Object.assign(state, { status });
      if (state.status === undefined) await (this.exited ?? reap(state.pid, handedOver.signal, reaped));
    } finally {
      signal.removeEventListener("abort", abort);
      clearTimeout(this.lastResort);
    }
    if (handedOver.signal.aborted) return new Promise(() => {});
    if (signal.aborted) this.signalGroup("SIGKILL");
    const bytesCut = Math.max(0, state.bytes - outputBytesMax);
    return { output: Buffer.concat(state.output), bytesCut, status: state.status ?? 1 };
  }

  private readOutput(): Promise<void> {
    const { state, request } = this;
    return new Promise((resolve, reject) => {
      if (state.descriptor === undefined) return resolve();
      const socket: Bun.SocketHandler<undefined> = {
        open: (opened) => {
          this.output = opened;
        },
        data(_socket, chunk) {
          const room = request.outputBytesMax - state.bytes;
          if (room > 0) state.output.push(chunk.subarray(0, room));
          state.bytes += chunk.length;
        },
        close: () => {
          if (!this.handedOver.signal.aborted) state.descriptor = undefined;
          resolve();
        },
      };
      // Bun's types leave `fd` out.
      Bun.connect({ fd: state.descriptor, socket } as unknown as Bun.UnixSocketOptions).catch(reject);
    });
  }

  private handOver(): RunningCommand {
    const { state } = this;
    this.handedOver.abort();
    clearTimeout(this.lastResort);
    if (state.descriptor !== undefined) state.descriptor = lastingCopy(state.descriptor);
    this.output?.close();
    return state;
  }

  private abort(): void {
    this.signalGroup("SIGTERM");
    this.lastResort = setTimeout(() => {
      this.signalGroup("SIGKILL");
      // A child that left the group may still hold the socket.
      this.output?.close();
    }, KILL_GRACE_MS);
  }

  private signalGroup(name: NodeJS.Signals): void {
    try {
      process.kill(-this.state.pid, name);
    } catch {
      // The group has already gone.
    }
  }
}

export const processes: Processes = { shell: async (command) => new Child(command).result() };
