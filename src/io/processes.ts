import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Processes, ShellCommand, ShellResult } from "./io.ts";

const KILL_GRACE_MS = 2_000;

function shell({ shell, command, cwd, env, outputBytesMax, signal }: ShellCommand): Promise<ShellResult> {
  return new Promise((resolve, reject) => {
    // The outer shell only joins the two streams, so that their order is kept.
    const child = spawn("/bin/sh", ["-c", 'exec "$0" -c "$1" 2>&1', shell, command], {
      cwd,
      env: { ...process.env, ...env },
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    });
    const kept: Buffer[] = [];
    let bytes = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      if (bytes < outputBytesMax) kept.push(chunk.subarray(0, outputBytesMax - bytes));
      bytes += chunk.length;
    });

    const signalGroup = (name: NodeJS.Signals): void => {
      try {
        if (child.pid !== undefined) process.kill(-child.pid, name);
      } catch {
        // The group has already gone.
      }
    };
    let lastResort: Timer | undefined;
    const abort = (): void => {
      signalGroup("SIGTERM");
      lastResort = setTimeout(() => {
        signalGroup("SIGKILL");
        // A child that left the group may still hold the pipe.
        child.stdout.destroy();
      }, KILL_GRACE_MS);
    };
    if (signal.aborted) abort();
    else signal.addEventListener("abort", abort);

    child.on("error", reject);
    child.on("close", (code, endedBy) => {
      signal.removeEventListener("abort", abort);
      clearTimeout(lastResort);
      if (signal.aborted) signalGroup("SIGKILL");
      resolve({
        output: Buffer.concat(kept),
        bytesCut: Math.max(0, bytes - outputBytesMax),
        status: endedBy ? -constants.signals[endedBy] : (code ?? 1),
      });
    });
  });
}

export const processes: Processes = { shell };
