import type { Bridge } from "../../content/bridge/bridge.ts";
import type { Renderer } from "../../content/render/renderer.ts";
import type { Call } from "../../control/call.ts";
import type { Core } from "../../control/core.ts";
import type { ClearCallers } from "../../control/salt/clear-callers.ts";
import type { ClearHandler, SealedHandler } from "../../link/down/router.ts";
import type { MastersAbove } from "../../link/up/asker.ts";

/** What the services of a site are made from. */
export interface SiteParts extends Core {
  bridge: Bridge;
  renderer: Renderer;
  /** Only on a relay. */
  mastersAbove?: MastersAbove | undefined;
}

/** What one of them adds to a master. */
export interface Service {
  /** By the command of a signed-in minion. */
  requests?: Record<string, SealedHandler>;
  /** By the command of one of Salt's tools, which has not signed in. */
  clear?(callers: ClearCallers): Record<string, ClearHandler>;
  calls?: Call[];
  /** For `brine.status`. */
  status?(): object;
  /** Once the ports and the sockets are this daemon's. */
  start?(): void;
}
