/** The bridge for a command, which has no daemon around it. */
import type { BridgeSettings } from "../../config/site/bridge.ts";
import { closeContext, openContext } from "../../flow/context.ts";
import { system } from "../../io/system.ts";
import type { Log } from "../../observe/log.ts";
import { type Bridge, openBridge } from "./bridge.ts";
import type { SaltOptions } from "./launcher.ts";

const LIMITS = { memory: 512 * 1024 * 1024, stall_seconds: 30 };

/** `close` ends its workers. */
export async function openStandaloneBridge(
  log: Log,
  settings: BridgeSettings,
  options?: SaltOptions,
): Promise<Bridge & { close(): Promise<void> }> {
  const context = openContext(system, log, LIMITS);
  const close = (): Promise<void> => context.life.end().then(() => closeContext(context));
  try {
    return { ...(await openBridge(context, settings, options)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
