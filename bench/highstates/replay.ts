import type { Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { Requester } from "../swarm/requester.ts";
import type { Reply, SealedClient } from "../swarm/sealed-client.ts";
import type { Recorded } from "./recording.ts";

function loadFor(id: string, load: Fields): Buffer {
  const grains = load.fields("grains");
  return grains ? load.rewrite([], { grains: grains.rewrite([], { id: pack(id) }) }) : load.packed;
}

/** Makes the requests one after another with no pause, and opens and closes connections as the real minion did. */
export async function replay(minion: SealedClient, requests: Recorded[], answered: () => void): Promise<Reply[]> {
  const lastUse = new Map(requests.map(({ connection }, at) => [connection, at]));
  const connections = new Map<string, Requester>();
  const replies: Reply[] = [];
  for (const [at, { connection, load }] of requests.entries()) {
    const requester = connections.getOrInsertComputed(connection, () => minion.connect());
    replies.push(await minion.send(requester, loadFor(minion.id, load)));
    if (lastUse.get(connection) === at) requester.close();
    answered();
  }
  return replies;
}

/** What a minion reads in a reply. Salt sends text and bytes alike, and a file's `path` is in the master's own cache. */
export async function meaningOf(reply: Reply): Promise<string> {
  return JSON.stringify(unpack(await reply()), function (this: Record<string, unknown>, key, value) {
    if (key === "path") return undefined;
    if (Buffer.isBuffer(this[key])) return String(this[key]);
    if (Array.isArray(value)) return value.toSorted();
    return value && typeof value === "object" ? Object.fromEntries(Object.entries(value).sort()) : value;
  });
}
