import type { Processes, RunningCommand, ShellCommand, ShellResult } from "./io.ts";
import { reap, signalGroup, statusOf } from "./reaping.ts";

const KILL_GRACE_MS = 2_000;
/** The outer shell only joins the two streams, so that their order is kept, on a socket whose descriptor is known. */
const JOIN_STREAMS = 'exec "$0" -c "$1" >&3 2>&3 3>&-';

async function shell(request: ShellCommand): Promise<ShellResult> {
  const { outputBytesMax, signal, inherited } = request;
  const { running, exited } = inherited ? { running: inherited, exited: undefined } : start(request);
  request.started?.(running);
  const output = readOutput(running, outputBytesMax);

  let lastResort: Timer | undefined;
  const abort = (): void => {
    signalGroup(running.pid, "SIGTERM");
    lastResort = setTimeout(() => {
      signalGroup(running.pid, "SIGKILL");
      // A child that left the group may still hold the socket.
      output.close();
    }, KILL_GRACE_MS);
  };
  if (signal.aborted) abort();
  else signal.addEventListener("abort", abort);

  try {
    await output.ended;
    running.status ??= await (exited ?? reap(running.pid));
  } finally {
    signal.removeEventListener("abort", abort);
    clearTimeout(lastResort);
  }
  if (signal.aborted) signalGroup(running.pid, "SIGKILL");
  const bytesCut = Math.max(0, running.bytes - outputBytesMax);
  return { output: Buffer.concat(running.output), bytesCut, status: running.status };
}

function start({ shell, command, cwd, env }: ShellCommand): { running: RunningCommand; exited: Promise<number> } {
  const child = Bun.spawn(["/bin/sh", "-c", JOIN_STREAMS, shell, command], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "ignore", "socket-fd"],
    detached: true,
  });
  const running: RunningCommand = { pid: child.pid, descriptor: child.stdio[3] ?? undefined, output: [], bytes: 0 };
  // Bun has reaped it by now, so the next program could not learn its status.
  const exited = child.exited.then((code) => {
    running.status = statusOf(child, code);
    return running.status;
  });
  return { running, exited };
}

/** Unlike a stream, a socket keeps nothing back: each byte is in `running` or still with the kernel. */
function readOutput(running: RunningCommand, bytesMax: number): { ended: Promise<void>; close(): void } {
  const { promise: ended, resolve, reject } = Promise.withResolvers<void>();
  let opened: Bun.Socket | undefined;
  const socket: Bun.SocketHandler<undefined> = {
    open(each) {
      opened = each;
    },
    data(_socket, chunk) {
      if (running.bytes < bytesMax) running.output.push(chunk.subarray(0, bytesMax - running.bytes));
      running.bytes += chunk.length;
    },
    close() {
      running.descriptor = undefined;
      resolve();
    },
  };
  if (running.descriptor === undefined) resolve();
  // Bun's types leave `fd` out.
  else Bun.connect({ fd: running.descriptor, socket } as unknown as Bun.UnixSocketOptions<undefined>).catch(reject);
  return { ended, close: () => opened?.close() };
}

export const processes: Processes = { shell };
