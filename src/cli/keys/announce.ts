/** Tells a master on this host, Brine or stock, that keys have changed. It need not be running. */
import { connect } from "node:net";
import { join } from "node:path";
import { readWithIncludes } from "../../config/includes.ts";
import { readId } from "../../config/minion-id.ts";
import { Reader } from "../../config/reader.ts";
import type { KeyAct } from "../../control/keys/procedures.ts";
import { DROPFILE } from "../../fleet/key-folders.ts";
import { clock } from "../../io/clock.ts";
import { files } from "../../io/files.ts";
import { encodeEvent, formatStamp } from "../../wire/events.ts";
import { withLength } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { handOver } from "./owner.ts";

const EVENTS_WAIT_MS = 5_000;

export function fireKeyEvents(sockDir: string, act: KeyAct, ids: string[]): Promise<void> {
  const _stamp = formatStamp(clock.now());
  const events = ids.map((id) =>
    withLength(encodeEvent({ tag: "salt/key", data: pack({ result: true, act, id, _stamp }) })),
  );
  return new Promise((resolve, reject) => {
    const socket = connect(join(sockDir, "master_event_pull.ipc"));
    socket.setTimeout(EVENTS_WAIT_MS, () => socket.destroy(new Error("the master does not read its event socket")));
    socket.on("error", (error: NodeJS.ErrnoException) => {
      if (error.code !== "ENOENT" && error.code !== "ECONNREFUSED") reject(error);
    });
    socket.on("close", () => resolve());
    socket.on("connect", () => socket.end(Buffer.concat(events), () => socket.destroy()));
  });
}

/** The dropfile asks for a new shared key, so that a minion whose key is gone can read no more jobs. */
export async function requestNewSharedKey(cachedir: string, configDir: string): Promise<void> {
  // A master that has never run has handed out no key.
  if (!(await files.stat(cachedir))) return;
  const path = join(cachedir, DROPFILE);
  await files.write(path, masterId(configDir), { mode: 0o400 });
  // Stock Salt insists on that mode, so the file must belong to the master's user.
  await handOver(path, cachedir);
}

/** From 3007 on, a stock master heeds the dropfile only if it holds that master's id. */
function masterId(configDir: string): string {
  const file = join(configDir, "master");
  const config = new Reader(file, readWithIncludes(file, []), []);
  return config.has("id") ? readId(config) : `${readId(config)}_master`;
}
