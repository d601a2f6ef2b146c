import { clearEnvelope } from "../../bench/swarm/envelopes.ts";
import { Requester } from "../../bench/swarm/requester.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { MasterHost } from "./master-host.ts";
import { LOOPBACK } from "./ports.ts";

export interface PublishReply {
  load?: { jid: string; minions: string[] };
  error?: { name: string; message: string };
}

/** Asks on the request port without signing in, as Salt's tools do. */
export async function askClear<Reply = PublishReply>(master: MasterHost, load: object): Promise<Reply> {
  const requester = new Requester({ address: { host: LOOPBACK, port: master.retPort }, transport: master.transport });
  const reply = await requester.askUnlessClosed(clearEnvelope(pack(load)), 60_000).finally(() => requester.close());
  if (!reply) throw new Error("The master did not reply");
  return unpack(reply) as Reply;
}
