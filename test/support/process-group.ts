import type { Subprocess } from "bun";
import { cleanUpAtExit } from "./cleanup.ts";

export type Environment = Record<string, string | undefined>;

export function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-leader, signal);
  } catch {
    // The group has already gone.
  }
}

/** Waits for a detached child, then kills what it left in its group. The group also dies if this process ends first. */
export async function superviseGroup(child: Subprocess): Promise<number> {
  const cancelCleanup = cleanUpAtExit({ group: child.pid });
  const code = await child.exited;
  signalGroup(child.pid, "SIGKILL");
  cancelCleanup();
  return code;
}
