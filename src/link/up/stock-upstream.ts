/** A stock master: a request connection and a subscription, which live and die together. */
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields, textOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { ZMTP_PING } from "../../wire/zmtp.ts";
import { Heartbeat } from "../heartbeat.ts";
import { PROTOCOL_VERSION } from "../salt-protocol.ts";
import type { Upstream } from "./job-receiver.ts";
import { HANDSHAKE_MS_MAX, type MasterSession, Unreadable } from "./master-session.ts";
import type { Outbox } from "./outbox.ts";
import type { RequestClient } from "./request-client.ts";
import type { Spokesman } from "./spokesman.ts";
import type { StockPublishes } from "./stock-publishes.ts";
import { StockSender } from "./stock-sender.ts";
import { Subscription } from "./subscription.ts";

/** A resent return is fired on the master's bus again, so a slow reply is waited for. Heartbeats find a dead link. */
const REPLY_MS_MAX = 120_000;
const CLEAR_PING = pack({ enc: "clear", version: PROTOCOL_VERSION, load: { cmd: "ping" } });
const NO_EVENTS = new Fields(pack({ cmd: "_minion_event", events: [] }), "a request");

export interface StockParts {
  session: MasterSession;
  outbox: Outbox;
  publishes: StockPublishes;
  relay: boolean;
  beatMs: number;
  stockTops: { spokesmanTo(master: string): Spokesman } | undefined;
}

export async function joinStockMaster(context: Context, client: RequestClient, parts: StockParts): Promise<Upstream> {
  const subscription = await subscribe(context, parts);
  const heartbeat = watchRequests(context, client, parts.beatMs);
  const spokesman = parts.stockTops?.spokesmanTo(parts.outbox.name);
  const sending = sendOutbox(context, client, parts, spokesman);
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
    ended,
    get idle() {
      return sending.idle && parts.publishes.idle;
    },
  };
}

async function subscribe(context: Context, { session, publishes, beatMs }: StockParts): Promise<Subscription> {
  const { settings, token } = session.identity;
  const { shared, publishPort } = session.credentials ?? (await session.signIn());
  const load = shared[0].seal(pack({ id: settings.id, tok: token }));
  const options = {
    transport: settings.transport,
    introduction: { enc: "aes", load, version: PROTOCOL_VERSION },
    beatMs,
    published: (envelope: Buffer) => publishes.add(envelope),
  };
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

function sendOutbox(context: Context, client: RequestClient, parts: StockParts, spokesman?: Spokesman): Pump {
  const { session, outbox, relay } = parts;

  /** A handler that has thrown answers with text. */
  async function isTaken(load: Fields): Promise<boolean> {
    try {
      return textOf((await session.ask(client, load, REPLY_MS_MAX)).reply) === undefined;
    } catch (error) {
      // If the master can read another request, then the fault is in this one.
      if (error instanceof Unreadable && load !== NO_EVENTS) return isTaken(NO_EVENTS).then(() => false);
      client.connection.close(messageOf(error));
      throw new Error(messageOf(error));
    }
  }
  const relayId = relay ? session.identity.settings.id : undefined;
  const sender = new StockSender(outbox, relayId, context.budget.messageBytesMax, isTaken, spokesman);
  return context.life.passingPump("sending to a master", async () => client.connection.open && sender.sendNext());
}
