/** A child keeps its parent across an exec, but the new runtime has never heard of it, and does not reap it. */
import { dlopen, ptr } from "bun:ffi";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const WNOHANG = 1;
const POLL_MS_MAX = 200;

const openLibc = () => dlopen("libc.so.6", { waitpid: { args: ["i32", "ptr", "i32"], returns: "i32" } }).symbols;

let libc: ReturnType<typeof openLibc> | undefined;

/** Resolves with the exit status, or the negated signal number. */
export async function reap(pid: number): Promise<number> {
  libc ??= openLibc();
  const result = new Int32Array(1);
  for (let pollMs = 1; ; pollMs = Math.min(2 * pollMs, POLL_MS_MAX)) {
    const found = libc.waitpid(pid, ptr(result), WNOHANG);
    if (found < 0) throw new Error("the command has ended, but its exit status was lost in a restart of the minion");
    const [bits = 0] = result;
    if (found > 0) return bits & 0x7f ? -(bits & 0x7f) : bits >> 8;
    await sleep(pollMs);
  }
}

/** The same, for a child that this runtime has started. */
export function statusOf({ signalCode: signal }: Pick<Bun.Subprocess, "signalCode">, code: number): number {
  return signal ? -(typeof signal === "number" ? signal : constants.signals[signal]) : code;
}

export function signalGroup(leader: number, name: NodeJS.Signals): void {
  try {
    process.kill(-leader, name);
  } catch {
    // The group has already gone.
  }
}
