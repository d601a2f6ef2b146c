import { join } from "node:path";
import type { FileSink } from "bun";
import type { Leftover, Notice } from "./reaper.ts";

let reaper: FileSink | undefined;

function startReaper(): FileSink {
  const child = Bun.spawn([process.execPath, join(import.meta.dir, "reaper.ts")], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  child.unref();
  child.stdin.unref();
  return child.stdin;
}

function notify(notice: Notice): void {
  reaper ??= startReaper();
  reaper.write(`${JSON.stringify(notice)}\n`);
  reaper.flush();
}

/** Has a process group killed, or a folder removed, when this process ends. Returns a function that cancels that. */
export function cleanUpAtExit(leftover: Leftover): () => void {
  notify({ leftover, present: true });
  return () => notify({ leftover, present: false });
}
