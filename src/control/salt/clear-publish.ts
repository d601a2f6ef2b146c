/** The request with which the `salt` command, and anything else built on Salt's local client, starts a job. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { Refused, Unauthenticated } from "../../jobs/access/refused.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import type { ClearHandler } from "../../link/down/router.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Core } from "../core.ts";
import type { ClearCallers } from "./clear-callers.ts";
import type { StockCallers } from "./stock-callers.ts";

const JOB_FIELDS = ["fun", "arg", "tgt", "tgt_type", "ret", "user"];
// biome-ignore format: a list
const JOB_KEYWORDS = [
  "auth_list", "delimiter", "executor_opts", "master_id", "metadata", "module_executors", "ret_config", "ret_kwargs",
  "start_event",
];

const refusal = (name: string, message: string): Buffer => pack({ error: { name, message } });

export function clearPublish(
  context: Context,
  settings: MasterSettings,
  { newJid, access }: Core,
  callers: StockCallers,
  clearCallers: ClearCallers,
): ClearHandler {
  const { io, warnings } = context;

  async function publish(request: Fields): Promise<Buffer> {
    const keywords = request.fields("kwargs");
    const timeoutMs = deliveryMs(request.number("to") ?? settings.timeout);
    const deadline = io.clock.steady() + timeoutMs;
    const caller = await clearCallers.identify(request, keywords);

    const fields = [...request].filter(([key]) => JOB_FIELDS.includes(key));
    const options = [...(keywords ?? [])].filter(([key]) => JOB_KEYWORDS.includes(key));
    const load = await access.admit(caller, new Fields(spliceMap([...fields, ...options]), "a job"));
    const chosen = request.text("jid");
    if (chosen) await access.claim(caller, chosen);

    const gatherMs = deliveryMs(keywords?.number("gather_job_timeout") ?? settings.gather_job_timeout);
    const terms = { timeout_ms: timeoutMs, gather_ms: gatherMs };
    const published = await callers.publish({ jid: chosen || newJid(), load, deadline, terms });
    if (published.outcome === "full") return refusal("PublishError", `The job was refused: ${NO_ROOM}.`);
    if (published.outcome !== "published") return pack({ enc: "clear", load: { jid: null, minions: [] } });
    const { jid, minions } = published;
    return pack({ enc: "clear", load: { jid, minions, missing: [] } });
  }

  return (request) =>
    publish(request).catch((error) => {
      const { message: cause } = error;
      if (error instanceof StoreError) return refusal("PublishError", `The job may not have started: ${cause}.`);
      if (!(error instanceof PeerError)) throw error;
      const kind = error instanceof Refused ? "Authorization" : error instanceof Unauthenticated && "Authentication";
      if (!kind) return refusal("PublishError", `The job was refused: ${cause}.`);
      warnings.add("refused to publish for a caller", { user: request.text("user")?.slice(0, 255), cause });
      return refusal(`${kind}Error`, `${kind} error occurred: ${cause}.`);
    });
}
