/** The site's own Salt, for what is not built in. A task is `MODULE.FUNCTION` of salt/bridge/tasks/. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";

/** A task raised, or its worker hung or died. */
export class BridgeError extends Error {}

export interface Bridge {
  /** Whether this host has a Salt. */
  readonly available: boolean;
  /** Throws unless it is available. `what` names the setting or feature that needs it. */
  need(what: string): void;
  /** For a short task that is safe to repeat. `args` is a packed map of its keyword arguments; the result is packed. */
  ask(task: string, args: Buffer): Promise<Buffer>;
  /** For a task that may take hours. It is never repeated, and takes no worker from `ask`. */
  run(task: string, args: Buffer, signal?: AbortSignal): Promise<Buffer>;
}

export async function openBridge(_context: Context, _settings: MasterSettings): Promise<Bridge> {
  const fail = (): never => {
    throw new BridgeError("this host has no Salt");
  };
  return { available: false, need: fail, ask: async () => fail(), run: async () => fail() };
}
