/** A stock master: a request connection and a subscription, which live and die together. */
import type { Context } from "../../flow/context.ts";
import { within } from "../../io/timing.ts";
import { pack } from "../../wire/msgpack.ts";
import { ZMTP_PING } from "../../wire/zmtp.ts";
import { Heartbeat } from "../heartbeat.ts";
import { PROTOCOL_VERSION } from "../salt-protocol.ts";
import type { Upstream } from "./job-receiver.ts";
import type { Kept } from "./kept-connections.ts";
import { HANDSHAKE_MS_MAX } from "./master-session.ts";
import { RequestClient } from "./request-client.ts";
import type { Spokesman } from "./spokesman.ts";
import type { StockPublishes } from "./stock-publishes.ts";
import { REPLY_MS_MAX, type SendingParts, sendOutbox } from "./stock-sending.ts";
import { Subscription } from "./subscription.ts";

const CLEAR_PING = pack({ enc: "clear", version: PROTOCOL_VERSION, load: { cmd: "ping" } });

export interface StockParts extends SendingParts {
  /** Names the uplink in what is handed over. */
  key: string;
  publishes: StockPublishes;
  beatMs: number;
  stockTops: { spokesmanTo(master: string): Spokesman } | undefined;
}

export async function joinStockMaster(context: Context, client: RequestClient, parts: StockParts): Promise<Upstream> {
  return serve(context, parts, client, await subscribe(context, parts), []);
}

/** Goes on with the connections of the last program, if both are there. */
export function resumeStockMaster(context: Context, kept: Kept[], parts: StockParts): Upstream | undefined {
  const [requests, publishes] = ["requests", "publishes"].map((wanted) => kept.find(({ port }) => port === wanted));
  if (!requests || !publishes) return undefined;
  const client = new RequestClient(context, requests.connection, requests.codec);
  const options = { ...listening(parts), transport: publishes.codec };
  return serve(context, parts, client, new Subscription(context, publishes.connection, options), requests.asked);
}

function serve(
  context: Context,
  parts: StockParts,
  client: RequestClient,
  subscription: Subscription,
  asked: Kept["asked"],
): Upstream {
  client.keeper = parts.key;
  subscription.keeper = parts.key;
  const heartbeat = watchRequests(context, client, parts.beatMs);
  const spokesman = parts.stockTops?.spokesmanTo(parts.outbox.name);
  const sending = sendOutbox(context, client, parts, asked, spokesman);
  const wake = (): void => sending.wake();
  const watches = [parts.outbox.store.watch("outbox", wake), spokesman?.watch(wake)];
  wake();
  const ended = Promise.race([client.ended, subscription.ended]).then((reason) => {
    for (const unwatch of watches) unwatch?.();
    sending.stop();
    heartbeat.stop();
    for (const { connection } of [client, subscription]) connection.close(reason);
    return reason;
  });
  return {
    kind: "stock",
    ended,
    get idle() {
      return context.life.restarting || (sending.idle && parts.publishes.idle);
    },
  };
}

const listening = ({ beatMs, publishes }: StockParts) => ({
  beatMs,
  published: (envelope: Buffer) => publishes.add(envelope),
});

async function subscribe(context: Context, parts: StockParts): Promise<Subscription> {
  const { session } = parts;
  const { settings, token } = session.identity;
  const { shared, publishPort } = session.credentials ?? (await session.signIn());
  const load = shared[0].seal(pack({ id: settings.id, tok: token }));
  const introduction = { enc: "aes", load, version: PROTOCOL_VERSION };
  const options = { ...listening(parts), transport: settings.transport, introduction };
  const address = { host: session.address.host, port: publishPort };
  const subscription = await context.connections.connect(
    address,
    (connection) => new Subscription(context, connection, options),
  );
  try {
    await within(context.io.clock, HANDSHAKE_MS_MAX, `greeting from port ${publishPort}`, subscription.started);
  } catch (error) {
    subscription.connection.close("it did not start");
    throw error;
  }
  return subscription;
}

/** On TCP a ping takes one of the master's workers, so it is sent only when nothing else has been heard. */
function watchRequests(context: Context, client: RequestClient, beatMs: number): Heartbeat {
  const heartbeat = new Heartbeat(context.io.clock, beatMs, client.connection, (silentBeats) => {
    if (client.transport === "zeromq") client.connection.send(ZMTP_PING);
    else if (silentBeats === 2) client.ask(CLEAR_PING, REPLY_MS_MAX).catch(() => {});
  });
  client.onHeard = () => heartbeat.heard();
  return heartbeat;
}
