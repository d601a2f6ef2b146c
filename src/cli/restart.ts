import { existsSync } from "node:fs";
import { join } from "node:path";
import { either } from "../config/either.ts";
import { loadMasterForTools, loadMinion } from "../config/load.ts";
import { RESTART_VERSION, RestartReply, restartSocket } from "../control/restart/protocol.ts";
import { UNCOUNTED } from "../control/socket/client.ts";
import { Connection } from "../flow/connection.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { within } from "../io/timing.ts";
import { messageOf } from "../observe/message.ts";
import { takeWithLength, withLength } from "../wire/frames.ts";
import { pack, unpack } from "../wire/msgpack.ts";
import { checked } from "../wire/procedure.ts";
import { configFlags, defineCommand, UsageError } from "./command.ts";

const ROLES = ["master", "syndic", "minion"];
/** A rehearsal may take a minute, and a large store may need migrating. */
const REPLY_MS_MAX = 600_000;
const REPLY_BYTES_MAX = 64 * 1024;

interface Found {
  role: string;
  connection: Connection;
}

export default defineCommand({
  meta: {
    name: "restart",
    description: "Replace a running daemon with the installed version, and keep its connections",
  },
  args: {
    role: { type: "positional", description: "master, syndic or minion, if several run from the folder" },
    json: { type: "boolean", description: "Print the outcome as JSON" },
    ...configFlags,
  },
  async run({ flags, positionals }) {
    if (positionals.length > 1) throw new UsageError(`unexpected argument "${positionals[1]}"`);
    if (flags.role !== undefined && !ROLES.includes(flags.role)) {
      throw new UsageError(`ROLE takes ${either(ROLES)}, not "${flags.role}"`);
    }
    const { role, connection } = await findDaemon(flags["config-dir"], flags.role);
    const reply = await within(clock, REPLY_MS_MAX, `answer from the ${role}`, ask(connection, role));
    if ("error" in reply) throw new Error(reply.error);
    const { from, to, kept, closed, pause_ms } = reply;
    const connections = `kept ${kept} connection${kept === 1 ? "" : "s"}${closed > 0 ? ` and closed ${closed}` : ""}`;
    const line = `Restarted the ${role} from ${from} to ${to}: ${connections}, and paused for ${pause_ms} ms.`;
    process.stdout.write(`${flags.json ? JSON.stringify({ role, ...reply }) : line}\n`);
    return 0;
  },
});

async function findDaemon(dir: string, named: string | undefined): Promise<Found> {
  const found: Found[] = [];
  for (const role of named ? [named] : rolesConfiguredIn(dir)) {
    let store: string;
    try {
      store = (role === "minion" ? loadMinion(dir).settings : loadMasterForTools(dir)).brine.store;
    } catch (error) {
      // Beside a master, that file may belong to a stock minion.
      if (found.length > 0) continue;
      throw new Error(`nothing was restarted, because of the config:\n${messageOf(error)}`);
    }
    const path = restartSocket(store, role);
    try {
      found.push({ role, connection: await network.connect({ path }, (pipe) => new Connection(pipe, UNCOUNTED)) });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "EACCES")
        throw new Error(`only the daemon's user may open ${path}`);
    }
  }
  const [first, second] = found;
  if (second) throw new UsageError(`several daemons run from ${dir}; name ${either(found.map(({ role }) => role))}`);
  if (first) return first;
  const otherwise = "one that is older than this command, or whose store has been moved, must be stopped and started";
  throw new Error(`found no ${named ?? "daemon"} that runs from ${dir}; ${otherwise}`);
}

/** A missing file stands for Salt's default paths, where another folder's daemon may be. */
function rolesConfiguredIn(dir: string): string[] {
  const has = (file: string): boolean => existsSync(join(dir, file)) || existsSync(join(dir, `${file}.d`));
  if (!has("master") && !has("minion")) throw new Error(`${dir} has no master or minion file`);
  return ROLES.filter((role) => has(role === "minion" ? "minion" : "master"));
}

function ask(connection: Connection, role: string): Promise<RestartReply> {
  return new Promise((resolve, reject) => {
    const closed = (): void => reject(new Error(`the ${role} has ended without an answer; see its log`));
    connection.protocol = {
      read() {
        const packed = takeWithLength(connection.inbox, REPLY_BYTES_MAX);
        if (packed) resolve(checked(RestartReply, unpack(packed), "the answer"));
      },
      closed,
    };
    if (connection.open) connection.send(withLength(pack({ version: RESTART_VERSION })));
    else closed();
  });
}
