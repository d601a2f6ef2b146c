import { join } from "node:path";
import { loadMasterForTools } from "../config/load.ts";
import { UNCOUNTED } from "../control/socket/client.ts";
import { Connection } from "../flow/connection.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { sleep } from "../io/timing.ts";
import { decodeEvent, type SaltEvent } from "../wire/events.ts";
import { FrameDecoder } from "../wire/frames.ts";
import { compileGlobs } from "../wire/glob.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";
import { printable } from "./output/printable.ts";
import { printError, toJsonLine } from "./output/printer.ts";

const RETRY_MS = 200;
const EVENT_BYTES_MAX = 1024 * 1024 * 1024;
const DROP_NOTICE = "brine/events/dropped";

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
    const path = join(loadMasterForTools(flags["config-dir"]).sock_dir, "master_event_pub.ipc");
    const isWanted = compileGlobs(positionals.length > 0 ? positionals : ["*"]);
    let left = Number(flags.count ?? Number.POSITIVE_INFINITY);

    const show = ({ tag, data }: SaltEvent, connection: Connection): void => {
      if (!isWanted(tag)) {
        if (tag === DROP_NOTICE) printError(`brine events: some events were dropped: ${toJsonLine(data)}`);
        return;
      }
      // A slow pipe becomes a slow reader, whose backlog the master bounds.
      if (!process.stdout.write(`${printable(tag)}\t${toJsonLine(data)}\n`)) connection.pause();
      if (--left === 0) connection.close("enough");
    };

    let connection = await connect(path).catch(() => {
      throw new Error(`cannot connect to ${path}; is the master running, and are you its user?`);
    });
    process.stdout.on("drain", () => connection.resume());
    for (;;) {
      await readEvents(connection, show);
      if (left === 0) return 0;
      printError("brine events: the master is away, and events may be missed; waiting for it");
      while (!connection.open)
        connection = await sleep(clock, RETRY_MS).then(() => connect(path).catch(() => connection));
    }
  },
});

const connect = (path: string): Promise<Connection> =>
  network.connect({ path }, (pipe) => new Connection(pipe, UNCOUNTED));

/** Resolves when the connection has closed. */
function readEvents(
  connection: Connection,
  show: (event: SaltEvent, connection: Connection) => void,
): Promise<unknown> {
  const decoder = new FrameDecoder(connection.inbox, EVENT_BYTES_MAX);
  return new Promise((closed) => {
    const read = (): void => {
      for (let frame = decoder.nextInEitherFraming(); frame && connection.open; frame = decoder.nextInEitherFraming()) {
        show(decodeEvent(frame), connection);
      }
    };
    connection.protocol = { read, closed };
    if (!connection.open) closed(undefined);
  });
}
