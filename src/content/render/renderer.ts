import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";

/** The event loop's way to the thread that renders. */
export class Renderer {
  constructor(
    readonly context: Context,
    readonly settings: MasterSettings,
  ) {}
}
