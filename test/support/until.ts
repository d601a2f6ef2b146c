import { logTails } from "./daemon.ts";

const POLL_MS = 50;

type Falsy = false | 0 | "" | null | undefined;

/** Polls until `condition` gives something truthy, and returns that. A condition that throws ends the wait. */
export async function until<Value>(
  what: string,
  condition: () => Value | Falsy | Promise<Value | Falsy>,
  timeoutMs = 60_000,
): Promise<Value> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Waited ${timeoutMs} ms for ${what}\n${logTails()}`);
    await Bun.sleep(POLL_MS);
  }
}
