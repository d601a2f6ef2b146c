// Runs beside a test or benchmark and tidies up when its standard input closes. The kernel closes that pipe however the
// parent ends, SIGKILL included, which no exit handler can promise.
import { rmSync } from "node:fs";

export type Leftover = { group: number } | { folder: string };
export type Notice = { leftover: Leftover; present: boolean };

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});

const remaining = new Map<string, Leftover>();
for await (const line of console) {
  if (!line) continue;
  const { leftover, present }: Notice = JSON.parse(line);
  if (present) remaining.set(JSON.stringify(leftover), leftover);
  else remaining.delete(JSON.stringify(leftover));
}

for (const leftover of remaining.values()) {
  try {
    if ("group" in leftover) process.kill(-leftover.group, "SIGKILL");
  } catch {
    // The group has already gone.
  }
}
for (const leftover of remaining.values()) {
  if ("folder" in leftover) rmSync(leftover.folder, { recursive: true, force: true, maxRetries: 5 });
}
