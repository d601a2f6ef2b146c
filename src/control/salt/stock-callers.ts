import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Job } from "../../jobs/job.ts";
import { everyoneIn, type Published } from "../../jobs/publisher.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Core } from "../core.ts";
import { JobRecords } from "./job-records.ts";

/** Publishes for Salt's own local client, and gives it what it waits for. */
export class StockCallers {
  private readonly records: JobRecords;

  constructor(
    private readonly context: Context,
    settings: MasterSettings,
    private readonly core: Core,
  ) {
    this.records = new JobRecords(context, settings);
  }

  /** The job has been admitted. `minions` are for the reply. */
  async publish(job: Job): Promise<Published & { minions: string[] }> {
    const published = await this.core.publisher.publish(job);
    if (published.outcome !== "published") return { ...published, minions: [] };
    const { jid } = published;
    const minions = everyoneIn(published.forecast);
    // The job is on its way, and a caller that got no reply would send it again.
    await this.records.write(jid, job.load.rewrite([], { jid: pack(jid) }), minions).catch((error) => {
      const message = "could not write the job record that the salt command looks for";
      this.context.warnings.add(message, { cause: messageOf(error) });
    });
    return { ...published, minions };
  }
}
