/** The request with which the `salt` command, and anything else built on Salt's local client, starts a job. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import type { ClearHandler } from "../../link/down/router.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Core } from "../core.ts";
import { loadRootKey } from "./root-key.ts";
import type { StockCallers } from "./stock-callers.ts";

const JOB_FIELDS = ["fun", "arg", "tgt", "tgt_type", "ret", "user"];
// biome-ignore format: a list
const JOB_KEYWORDS = [
  "auth_list", "delimiter", "executor_opts", "master_id", "metadata", "module_executors", "ret_config", "ret_kwargs",
  "start_event",
];

const refusal = (name: string, message: string): Buffer => pack({ error: { name, message } });

export async function clearPublish(
  context: Context,
  settings: MasterSettings,
  { newJid }: Core,
  callers: StockCallers,
): Promise<ClearHandler> {
  const { io, warnings } = context;
  const isRootKey = await loadRootKey(io, settings);

  async function publish(request: Fields, keywords: Fields | undefined): Promise<Buffer> {
    const fields = [...request].filter(([key]) => JOB_FIELDS.includes(key));
    const options = [...(keywords ?? [])].filter(([key]) => JOB_KEYWORDS.includes(key));
    const load = new Fields(spliceMap([...fields, ...options]), "a job");
    const deadline = io.clock.steady() + deliveryMs(request.number("to") ?? settings.timeout);

    const published = await callers.publish({ jid: request.text("jid") || newJid(), load, deadline });
    if (published.outcome === "full") return refusal("PublishError", `The job was refused: ${NO_ROOM}.`);
    if (published.outcome !== "published") return pack({ enc: "clear", load: { jid: null, minions: [] } });
    const { jid, minions } = published;
    return pack({ enc: "clear", load: { jid, minions, missing: [] } });
  }

  return async (request) => {
    const keywords = request.fields("kwargs");
    // salt-api sends the root key beside its user's token, so the key alone would make every such user root.
    const forAnother = keywords?.has("token") || keywords?.has("eauth");
    if (forAnother || !isRootKey(request.text("key") ?? "")) {
      const cause = forAnother ? "external authentication is not supported" : "the key is wrong";
      warnings.add("refused to publish for a caller", { user: request.text("user")?.slice(0, 255), cause });
      return refusal("AuthenticationError", `Authentication error occurred: ${cause}.`);
    }
    try {
      return await publish(request, keywords);
    } catch (error) {
      if (error instanceof StoreError)
        return refusal("PublishError", `The job may not have started: ${error.message}.`);
      if (error instanceof PeerError) return refusal("PublishError", `The job was refused: ${error.message}.`);
      throw error;
    }
  };
}
