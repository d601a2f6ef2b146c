/** A child keeps its parent across an exec, but the new runtime has never heard of it. These calls stand in. */
import { dlopen, ptr } from "bun:ffi";
import { setTimeout as sleep } from "node:timers/promises";

const F_SETFD = 2;
const FD_CLOEXEC = 1;
const WNOHANG = 1;
const POLL_MS_MAX = 200;

const openLibc = () =>
  dlopen("libc.so.6", {
    dup: { args: ["i32"], returns: "i32" },
    fcntl: { args: ["i32", "i32", "i32"], returns: "i32" },
    waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" },
  }).symbols;

let opened: ReturnType<typeof openLibc> | undefined;

function libc(): ReturnType<typeof openLibc> {
  opened ??= openLibc();
  return opened;
}

/** A copy that outlives an exec. Undefined at the limit on open files. */
export function lastingCopy(descriptor: number): number | undefined {
  const copy = libc().dup(descriptor);
  return copy < 0 ? undefined : copy;
}

export function closeOnExec(descriptor: number): void {
  libc().fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

/** Reaps the child once it has ended, unless `signal` aborts first. `reaped` is called in the same turn. */
export async function reap(pid: number, signal: AbortSignal, reaped: (status: number) => void): Promise<void> {
  const result = new Int32Array(1);
  for (let pollMs = 1; !signal.aborted; pollMs = Math.min(2 * pollMs, POLL_MS_MAX)) {
    const found = libc().waitpid(pid, ptr(result), WNOHANG);
    if (found < 0) throw new Error("the command has ended, but its exit status was lost in a restart of the minion");
    const [bits = 0] = result;
    if (found > 0) return reaped(bits & 0x7f ? -(bits & 0x7f) : bits >> 8);
    await sleep(pollMs);
  }
}
