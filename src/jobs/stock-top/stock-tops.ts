import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Job } from "../job.ts";
import type { Publisher } from "../publisher.ts";

/** What a relay does beyond relaying, so that the `salt` command of a stock master above it ends well. */
export class StockTops {
  constructor(
    _context: Context,
    _settings: MasterSettings,
    private readonly parts: { publisher: Publisher },
  ) {}

  /** Takes a job from any master above, and says whether there was room. Only a Brine master's has a position. */
  async take(job: Job): Promise<boolean> {
    return (await this.parts.publisher.publish(job)).outcome !== "full";
  }
}
