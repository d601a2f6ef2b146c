import { loadMasterForTools } from "../config/load.ts";
import { compileGlobs } from "../wire/glob.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { printError } from "./output/printer.ts";
import { EventStream } from "./run/event-stream.ts";

export default defineCommand({
  meta: {
    name: "events",
    description: "Print the master's events as they happen: the tag, a tab, and the data as JSON",
  },
  args: {
    tag: { type: "positional", description: "Globs of the tags to show; all by default" },
    count: { type: "string", valueHint: "number", description: "Exit after this many events" },
    ...configFlags,
  },
  async run({ flags, positionals }) {
    if (flags.count !== undefined && !/^[1-9]\d*$/.test(flags.count)) {
      throw new UsageError(`--count takes a number above 0, not "${flags.count}"`);
    }
    const { sock_dir } = loadMasterForTools(flags["config-dir"]);
    const stream = new EventStream(sock_dir, (text) => printError(`brine events: ${text}`));
    const isWanted = compileGlobs(positionals.length > 0 ? positionals : ["*"]);
    let left = Number(flags.count ?? Number.POSITIVE_INFINITY);
    await stream.listen((event) => {
      if (!isWanted(event.tag)) return "more";
      stream.show(event);
      return --left > 0 ? "more" : "enough";
    });
    return 0;
  },
});
