import * as is from "../../config/values.ts";
import { NIL, pack, spliceArray } from "../../wire/msgpack.ts";
import { type Runner, runner } from "../runners/runner.ts";
import { LIST_ACTIVE, STATUS, STOP } from "./procedures.ts";

export const BATCH_RUNNERS: Runner[] = [
  runner({
    name: "batch.list_active",
    description: "The batches that are going on",
    parameters: {},
    run: async (client) => ({ value: spliceArray(await client.call(LIST_ACTIVE, {})) }),
  }),
  runner({
    name: "batch.status",
    description: "How far a batch has come; with members=True, also who has had the job and who has not",
    parameters: { jid: is.text, members: is.flag.default(false) },
    async run(client, { jid, members }) {
      const status = await client.call(STATUS, { jid, members });
      if (!status) client.warn(`there is no batch ${jid} on this master`);
      return { value: status ?? NIL, failed: !status };
    },
  }),
  runner({
    name: "batch.stop",
    description: "Send no more slices of a batch; with kill=True, also end the job where it runs",
    parameters: { jid: is.text, kill: is.flag.default(false) },
    async run(client, { jid, kill }) {
      const stopped = await client.call(STOP, { jid, kill });
      if (!stopped) client.warn(`batch ${jid} is not going on`);
      return { value: pack(stopped), failed: !stopped };
    },
  }),
];
