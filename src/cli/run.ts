import { loadMasterForTools } from "../config/load.ts";
import { ControlClient } from "../control/socket/client.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { Fields } from "../wire/fields.ts";
import { NIL, pack, spliceMap } from "../wire/msgpack.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { createPrinter, outputFlags, printError } from "./output/printer.ts";

interface Runner {
  parameters: string[];
  /** Resolves to the packed result. */
  run(client: ControlClient, ...args: string[]): Promise<Buffer>;
}

const RUNNERS = new Map<string, Runner>([
  ["jobs.lookup_jid", { parameters: ["jid"], run: lookUpJob }],
  ["brine.status", { parameters: [], run: readStatus }],
]);

export default defineCommand({
  meta: { name: "run", description: "Ask the master on this host" },
  args: {
    runner: { type: "positional", required: true, description: "jobs.lookup_jid JID, or brine.status" },
    ...outputFlags,
    ...configFlags,
  },
  async run({ flags, positionals: [, ...words] }) {
    const print = createPrinter(flags);
    const runner = RUNNERS.get(flags.runner);
    if (!runner)
      throw new UsageError(`no such runner: ${flags.runner}; there are ${[...RUNNERS.keys()].join(" and ")}`);
    const { parameters } = runner;
    if (words.length !== parameters.length) {
      throw new UsageError(`${flags.runner} takes ${parameters.join(" ").toUpperCase() || "no arguments"}`);
    }
    const args = words.map((word, index) => word.replace(new RegExp(`^${parameters[index]}=`), ""));
    const away = (cause: string): void => printError(`brine run: ${cause}; waiting for it`);
    const client = new ControlClient({ clock, network }, loadMasterForTools(flags["config-dir"]).sock_dir, { away });
    print(await runner.run(client, ...args));
    return 0;
  },
});

async function lookUpJob(client: ControlClient, jid: string): Promise<Buffer> {
  const returns: [minion: string, value: Buffer][] = [];
  for (;;) {
    const page = await client.ask(() => ({ cmd: "lookup", jid, after: returns.at(-1)?.[0] ?? "" }));
    if (!page) throw new Error(`there is no job ${jid} in the store`);
    if (page.length === 0) return spliceMap(returns);
    for (const { minion, body } of page) returns.push([minion, new Fields(body, "a return").raw("return") ?? NIL]);
  }
}

/** Every figure is a count, and msgpackr would pack one past 32 bits as a float. */
async function readStatus(client: ControlClient): Promise<Buffer> {
  const status = JSON.stringify(await client.ask(() => ({ cmd: "status" })));
  return pack(JSON.parse(status, (_key, value) => (Number.isInteger(value) ? BigInt(value) : value)));
}
